//! The URLs that a run may follow unattended.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use linkify::{LinkFinder, LinkKind};
use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::terminal::visible;
use crate::text::shorten;
use crate::tools::pieces;

const LOCAL_ENDINGS: [&str; 6] = [".localhost", ".local", ".internal", ".lan", ".home.arpa", ".localdomain"];

/// From one result. Any further link counts as unseen.
const MAX_LINKS: usize = 20_000;

pub(crate) fn find(text: &str) -> impl Iterator<Item = &str> {
    LinkFinder::new().kinds(&[LinkKind::Url]).links(text).map(|link| link.as_str())
}

/// The URLs in a piece of a page, with its Markdown links resolved against that page.
pub(crate) fn on_page(text: &str, page: Option<&Url>) -> impl Iterator<Item = String> {
    let target = move |rest: &str| {
        let mut depth = 0;
        let is_end = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth < 0 || c == ' '
        };
        let target = &rest[..rest.find(is_end)?];
        let is_relative = !target.is_empty() && !target.starts_with('#') && Url::parse(target).is_err();
        page.filter(|_| is_relative)?.join(target).ok().map(String::from)
    };
    find(text).map(str::to_owned).chain(text.split("](").skip(1).filter_map(target)).take(MAX_LINKS)
}

/// Whether a whole value is a URL, or a private host without its scheme.
pub(super) fn is_address(text: &str) -> bool {
    let host = text.split(['/', ':']).next().unwrap_or_default().to_lowercase();
    let is_numeric = host.starts_with("127.") || host.starts_with("0x") || host.parse::<Ipv4Addr>().is_ok();
    let is_local = host == "localhost" || host.starts_with('[') || LOCAL_ENDINGS.iter().any(|it| host.ends_with(it));
    let is_private_host = (is_numeric || is_local) && parse(text).is_some_and(|url| !is_public(&url));
    !text.contains(' ') && (text.contains("://") || text.starts_with("file:") || is_private_host)
}

/// Whether a link leads to another machine of a private network, whose pages are not for the web.
pub(super) fn is_on_intranet(link: &str) -> bool {
    let is_this_machine = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    parse(link).is_some_and(|url| !is_public(&url) && !is_this_machine(&url))
}

pub(super) struct Links {
    /// The hosts and ports that the user named.
    own: HashSet<(String, Option<u16>)>,
    observed: HashSet<String>,
    /// What the models have put into calls, and whether they knew something private by then.
    said: Vec<(String, bool)>,
    /// Once they have stored such text, any result may be their own words read back.
    is_sealed: bool,
}

impl Links {
    pub(super) fn new(request: &str) -> Self {
        let words = request.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let own = find(request).chain(words.filter(|word| is_address(word))).filter_map(parse);
        let own = own.filter_map(|url| place(&url)).collect();
        let observed = find(request).map(|link| unslashed(link).to_owned()).collect();
        Self { own, observed, said: Vec::new(), is_sealed: false }
    }

    pub(super) fn hear(&mut self, reply: &str) {
        let Self { own, observed, .. } = Self::new(reply);
        self.own.extend(own);
        self.observed.extend(observed);
    }

    pub(super) fn check(&self, link: &str, is_users: bool) -> Result<(), String> {
        let shown = || visible(&shorten(link, 200));
        if is_users {
            return Ok(());
        }
        if !self.has(link) {
            return Err(format!("{} is in neither your request nor a result", shown()));
        }
        match parse(link) {
            Some(url) if is_public(&url) || place(&url).is_some_and(|place| self.own.contains(&place)) => Ok(()),
            _ => Err(format!("{} is a private address that your request does not name", shown())),
        }
    }

    fn has(&self, link: &str) -> bool {
        self.observed.contains(unslashed(link))
    }

    /// A tool's echo of `text` must not pass for an observed link.
    pub(super) fn distrust(&mut self, text: &str, knows_private: bool, is_stored: bool) {
        // An echo would come back with its escapes decoded, and so pass for other text.
        self.is_sealed |= knows_private && (is_stored || text.contains('\\'));
        if !self.has(text) && (knows_private || text.contains('/')) {
            self.said.push((plain(text), knows_private));
        }
    }

    pub(super) fn observe(&mut self, result: &str, source: Option<&str>) {
        if self.is_sealed {
            return;
        }
        let page = source.and_then(|source| Url::parse(source).ok());
        let most = self.observed.len() + MAX_LINKS;
        pieces(result, &mut |_, text| {
            for link in on_page(text, page.as_ref()).take(most - self.observed.len()) {
                if !self.is_echo(unslashed(&link)) {
                    self.observed.insert(unslashed(&link).to_owned());
                }
            }
        });
    }

    fn is_echo(&self, link: &str) -> bool {
        let link = plain(link);
        let address = link.split_once("://").map_or(&*link, |(_, rest)| rest);
        let host = address.split(['/', '?', '#']).next().unwrap_or(address);
        self.said.iter().any(|(text, knew_private)| text.contains(if *knew_private { host } else { address }))
    }
}

fn unslashed(link: &str) -> &str {
    link.strip_suffix('/').unwrap_or(link)
}

fn plain(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase()
}

pub(super) fn parse(link: &str) -> Option<Url> {
    Url::parse(&if link.contains("://") { link.to_owned() } else { format!("http://{link}") }).ok()
}

fn place(url: &Url) -> Option<(String, Option<u16>)> {
    Some((url.host_str()?.to_owned(), url.port_or_known_default()))
}

/// By its spelling alone. The parser has already read every way to write an address, such as `0x7f.1`.
pub(super) fn is_public(url: &Url) -> bool {
    let is_public_v4 = |ip: Ipv4Addr| {
        let is_special =
            matches!(ip.octets(), [0, ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18..20, ..] | [224..=255, ..]);
        !(ip.is_loopback() || ip.is_private() || ip.is_link_local() || is_special)
    };
    let is_public_host = match url.host() {
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            name.contains('.') && !LOCAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
        }
        Some(Host::Ipv4(ip)) => is_public_v4(ip),
        // Global unicast, without the range that wraps an IPv4 address.
        Some(Host::Ipv6(ip)) => (0x2000..0x4000).contains(&ip.segments()[0]) && ip.segments()[0] != 0x2002,
        None => false,
    };
    // Parsers disagree on where the host begins after these.
    is_public_host && matches!(url.scheme(), "http" | "https") && url.username().is_empty()
}
