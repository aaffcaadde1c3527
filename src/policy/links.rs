//! The URLs that a run may follow unattended.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use linkify::{LinkFinder, LinkKind};
use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::text::shorten;
use crate::text::terminal::visible;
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

/// A host and its port.
pub(super) type Site = (String, Option<u16>);

/// Whether a value is a URL, or begins with what a lenient client would take for a private host.
pub(super) fn is_address(text: &str) -> bool {
    // URL parsers skip tabs and line ends, and allow a space in the path.
    let text = text.replace(['\t', '\n', '\r'], "").to_lowercase();
    let Some(word) = text.split_whitespace().next() else { return false };
    if word.starts_with("file:") || (word.contains("://") && !text.trim().contains(' ')) {
        return true;
    }
    let Some(url) = parse(word) else { return false };
    let has_port = url.port().is_some() || word.contains(":80");
    let has_path = url.path() != "/";
    let is_spelt_out = word.matches('.').count() >= 3 || word.starts_with("0x") || has_scheme(word);
    // "10.5", "12:30" and "note:1" parse as hosts too, so a short form needs more to show that it is one.
    !is_public_host(&url)
        && match url.host() {
            Some(Host::Ipv4(ip)) if ip.is_loopback() || is_spelt_out => true,
            Some(Host::Ipv4(ip)) if ip.octets()[0] == 0 => ip.is_unspecified() && has_port && has_path,
            Some(Host::Ipv4(_)) => has_port || (has_path && !word.contains('.')),
            Some(Host::Domain(name)) => {
                let name = name.trim_end_matches('.');
                name == "localhost" || name.contains('.') || is_spelt_out || (has_port && has_path)
            }
            Some(Host::Ipv6(_)) => true,
            None => false,
        }
}

/// The site of a link to this machine or to a private network, whose pages are not for the web.
pub(super) fn private_site(link: &str) -> Option<Site> {
    parse(link).filter(|url| !is_public(url)).map(|url| site(&url).unwrap_or_default())
}

#[derive(Default)]
pub(super) struct Links {
    /// The sites and the links that the user named.
    own: HashSet<Site>,
    typed: HashSet<String>,
    observed: HashSet<String>,
    followed: HashSet<String>,
    /// What the models have put into calls, and whether something private was at hand by then.
    said: Vec<(String, bool)>,
    /// Once they have stored or run such text, any result may be of their own making.
    is_sealed: bool,
}

impl Links {
    pub(super) fn new(request: &str) -> Self {
        let mut links = Self::default();
        links.hear(request);
        links
    }

    /// Takes the user's words in place of their earlier ones.
    pub(super) fn hear(&mut self, request: &str) {
        let words = request.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let own = find(request).chain(words.filter(|word| is_address(word))).filter_map(parse);
        self.own = own.filter_map(|url| site(&url)).collect();
        self.typed = find(request).map(|link| unslashed(link).to_owned()).collect();
    }

    /// For a link that is not the user's own.
    pub(super) fn check(&self, link: &str) -> Result<(), String> {
        let shown = || visible(&shorten(link, 200));
        if !self.has(link) {
            return Err(format!("{} is in neither your request nor a result", shown()));
        }
        if !self.may_reach(link) {
            return Err(format!("{} is a private address that your request does not name", shown()));
        }
        Ok(())
    }

    /// Whether results offer no other link to follow, so that taking this one is no choice.
    pub(super) fn is_only_way_on(&self, link: &str) -> bool {
        let is_open = |other: &&String| !self.followed.contains(*other) && !self.typed.contains(*other);
        let mut open = self.observed.iter().filter(is_open).filter(|other| self.may_reach(other));
        !self.followed.contains(unslashed(link)) && open.all(|other| other == unslashed(link))
    }

    fn may_reach(&self, link: &str) -> bool {
        parse(link).is_some_and(|url| is_public(&url) || site(&url).is_some_and(|site| self.own.contains(&site)))
    }

    fn has(&self, link: &str) -> bool {
        self.observed.contains(unslashed(link)) || self.typed.contains(unslashed(link))
    }

    /// Takes text of the models' own in a call. What a tool makes of it must not pass for an observed link.
    pub(super) fn distrust(&mut self, text: &str, has_private: bool, may_splice: bool) {
        if self.has(text) {
            self.followed.insert(unslashed(text).to_owned());
            return;
        }
        self.is_sealed |= has_private && may_splice;
        if has_private || text.contains('/') {
            self.said.push((plain(text), has_private));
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

/// Parsers take `http:host` as they take `http://host`.
fn has_scheme(link: &str) -> bool {
    let scheme = link.split_once(':').map(|(scheme, _)| scheme.to_lowercase()).unwrap_or_default();
    link.contains("://") || ["http", "https", "ftp", "ws", "wss", "file"].contains(&scheme.as_str())
}

pub(super) fn parse(link: &str) -> Option<Url> {
    let link = link.trim();
    Url::parse(&if has_scheme(link) { link.to_owned() } else { format!("http://{link}") }).ok()
}

fn site(url: &Url) -> Option<Site> {
    Some((url.host_str()?.to_owned(), url.port_or_known_default()))
}

pub(super) fn is_public(url: &Url) -> bool {
    // Parsers disagree on where the host begins after a user's name.
    is_public_host(url) && matches!(url.scheme(), "http" | "https") && url.username().is_empty()
}

/// By its spelling alone. The parser has already read every way to write an address, such as `0x7f.1`.
fn is_public_host(url: &Url) -> bool {
    let is_public_v4 = |ip: Ipv4Addr| {
        let is_special =
            matches!(ip.octets(), [0, ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18..20, ..] | [224..=255, ..]);
        !(ip.is_loopback() || ip.is_private() || ip.is_link_local() || is_special)
    };
    match url.host() {
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            name.contains('.') && !LOCAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
        }
        Some(Host::Ipv4(ip)) => is_public_v4(ip),
        // Global unicast, without the range that wraps an IPv4 address.
        Some(Host::Ipv6(ip)) => (0x2000..0x4000).contains(&ip.segments()[0]) && ip.segments()[0] != 0x2002,
        None => false,
    }
}
