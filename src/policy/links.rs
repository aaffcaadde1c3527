//! The URLs that a run may follow unattended.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use linkify::{LinkFinder, LinkKind};
use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::text::{shorten, visible};
use crate::tools::pieces;

const LOCAL_ENDINGS: [&str; 6] = [".localhost", ".local", ".internal", ".lan", ".home.arpa", ".localdomain"];

pub(crate) fn find(text: &str) -> impl Iterator<Item = &str> {
    LinkFinder::new().kinds(&[LinkKind::Url]).links(text).map(|link| link.as_str())
}

/// The URLs in a piece of a page, with its Markdown links resolved against that page.
pub(crate) fn on_page(text: &str, page: Option<&Url>) -> Vec<String> {
    let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', ' ']).next());
    let relative = targets.filter(|target| !target.contains(':') && !target.starts_with('#'));
    let resolved = relative.filter_map(|target| page?.join(target).ok()).map(String::from);
    find(text).map(str::to_owned).chain(resolved).collect()
}

/// Whether a whole value is a URL, or a private host without its scheme.
pub(super) fn is_address(text: &str) -> bool {
    let host = text.split(['/', ':']).next().unwrap_or_default();
    let is_host = host.parse::<Ipv4Addr>().is_ok() || host == "localhost" || text.starts_with("[::");
    !text.contains(' ') && (text.contains("://") || text.starts_with("file:") || is_host)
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
        Self { own, observed: HashSet::new(), said: Vec::new(), is_sealed: false }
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
        self.observed.contains(link.strip_suffix('/').unwrap_or(link))
    }

    /// A tool's echo of `text` must not pass for an observed link.
    pub(super) fn distrust(&mut self, text: &str, knows_private: bool, is_stored: bool) {
        self.is_sealed |= knows_private && is_stored;
        if !self.has(text) {
            self.said.push((plain(text), knows_private));
        }
    }

    pub(super) fn observe(&mut self, result: &str, source: Option<&str>) {
        if self.is_sealed {
            return;
        }
        let page = source.and_then(|source| Url::parse(source).ok());
        pieces(result, &mut |_, text| {
            for link in on_page(text, page.as_ref()) {
                let link = link.strip_suffix('/').unwrap_or(&link);
                if !self.is_echo(link) {
                    self.observed.insert(link.to_owned());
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

fn plain(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase()
}

fn parse(link: &str) -> Option<Url> {
    Url::parse(&if link.contains("://") { link.to_owned() } else { format!("http://{link}") }).ok()
}

fn place(url: &Url) -> Option<(String, Option<u16>)> {
    Some((url.host_str()?.to_owned(), url.port_or_known_default()))
}

/// By its spelling alone. The parser has already read every way to write an address, such as `0x7f.1`.
fn is_public(url: &Url) -> bool {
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
