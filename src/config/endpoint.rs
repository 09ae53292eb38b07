//! The base URL of a service, parsed from any URL of its API.

use std::fmt;
use std::str::FromStr;

use url::{Host, Url};

use super::Cloud;
use super::parse::strip_quotes;

const EXAMPLE_URL: &str = "https://contoso.search.windows.net";
/// The first path segments of the search API. What precedes one is a gateway's prefix.
const API_ROOT_SEGMENTS: [&str; 11] = [
    "$metadata",
    "aliases",
    "datasources",
    "indexers",
    "indexes",
    "indexstats",
    "knowledgebases",
    "knowledgesources",
    "servicestats",
    "skillsets",
    "synonymmaps",
];

/// Why a string is not a valid [`Endpoint`]. The caller prefixes the message with its subject.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EndpointError {
    #[error("is not a URL ({0}); give one such as {EXAMPLE_URL}")]
    InvalidUrl(url::ParseError),
    #[error("must not contain a user name or password; use api_key_file, api_key_env or Entra ID")]
    UserInfo,
    #[error("must be the service's full URL, such as {EXAMPLE_URL}")]
    UnqualifiedHost,
    #[error(
        "is the portal's address; give the Url on the service's Overview page, such as {EXAMPLE_URL}"
    )]
    PortalUrl,
    #[error("must start with https://; plain http is accepted for loopback only")]
    InsecureScheme,
    #[error("contains an unexpanded variable or placeholder; give a URL such as {EXAMPLE_URL}")]
    Placeholder,
    #[error(
        "has an empty part in its host name, as an unset variable leaves; give a URL such as {EXAMPLE_URL}"
    )]
    EmptyLabel,
    #[error(
        "has a quote or another character that no host name has; give a URL such as {EXAMPLE_URL}"
    )]
    InvalidHostCharacter,
    #[error("has its scheme twice; give a URL such as {EXAMPLE_URL}")]
    DoubledScheme,
    #[error("has the search domain twice; give a URL such as {EXAMPLE_URL}")]
    DoubledSuffix,
}

/// An HTTPS origin, or an HTTP origin on loopback, and a gateway's path prefix. The path ends in `/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint(Url);

impl FromStr for Endpoint {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, EndpointError> {
        let text = strip_quotes(text);
        let (scheme, rest) = match text.split_once("://") {
            Some((scheme, rest)) if !scheme.contains(['/', '?']) => (Some(scheme), rest),
            _ => (None, text),
        };
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        if authority.contains('@') {
            return Err(EndpointError::UserInfo);
        }
        if has_placeholder(authority) {
            return Err(EndpointError::Placeholder);
        }
        let mut url = Url::parse(&format!("{}://{rest}", scheme.unwrap_or("https")))
            .map_err(EndpointError::InvalidUrl)?;
        if has_user_info(&url) {
            return Err(EndpointError::UserInfo);
        }
        if let Some(host) = url.domain() {
            validate_host(host.strip_suffix('.').unwrap_or(host))?;
            if scheme.is_none() && !host.contains('.') && !is_loopback(&url) {
                return Err(EndpointError::UnqualifiedHost);
            }
        }
        if url.scheme() != "https" && !(url.scheme() == "http" && is_loopback(&url)) {
            return Err(EndpointError::InsecureScheme);
        }
        let (prefix, _) = split_api_path(url.path());
        let prefix = if is_azure_url(&url) {
            ""
        } else {
            prefix.trim_end_matches('/')
        };
        if has_placeholder(&percent_encoding::percent_decode_str(prefix).decode_utf8_lossy()) {
            return Err(EndpointError::Placeholder);
        }
        url.set_path(&format!("{prefix}/"));
        url.set_query(None);
        url.set_fragment(None);
        Ok(Self(url))
    }
}

impl Endpoint {
    pub fn url(&self) -> &Url {
        &self.0
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.0)
    }

    /// Whether requests go through a gateway's path prefix.
    pub fn has_path_prefix(&self) -> bool {
        self.0.path() != "/"
    }

    /// Drops the path prefix, for hosts other than a search service.
    pub fn into_origin(mut self) -> Self {
        self.0.set_path("/");
        self
    }

    /// The URL of `api_path`, which is percent-encoded and has no leading `/`.
    pub fn build_url(&self, api_path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}{api_path}", self.0.path()));
        url
    }

    /// Resolves a pagination link to a URL under this endpoint. Returns `None` for a link to anywhere
    /// else, which must not receive this endpoint's credential.
    pub fn resolve_link(&self, link: &str) -> Option<Url> {
        let url = self.0.join(link).ok().filter(|url| !has_user_info(url))?;
        let is_same_origin = url.scheme() == self.0.scheme() && url.origin() == self.0.origin();
        if is_same_origin && url.path().starts_with(self.0.path()) {
            return Some(url);
        }
        // A gateway passes on the service's own links, which lack its host and prefix.
        let is_gateway = self.has_path_prefix() || (is_azure_url(&url) && !is_azure_url(&self.0));
        let (_, api_path) = split_api_path(url.path());
        if !is_gateway || api_path.is_empty() {
            return None;
        }
        let mut gateway_url = self.build_url(api_path);
        gateway_url.set_query(url.query());
        Some(gateway_url)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

/// Splits `path` before its first segment that belongs to the search API.
fn split_api_path(path: &str) -> (&str, &str) {
    let is_api_root = |&index: &usize| {
        let segment = path[index..]
            .split(['/', '(', '%'])
            .next()
            .unwrap_or_default();
        API_ROOT_SEGMENTS
            .iter()
            .any(|root| root.eq_ignore_ascii_case(segment))
    };
    let mut segment_starts = path.match_indices('/').map(|(index, _)| index + 1);
    path.split_at(segment_starts.find(is_api_root).unwrap_or(path.len()))
}

/// Rejects the hosts that result from assembling or pasting a URL wrongly. The API key would be sent to them.
fn validate_host(host: &str) -> Result<(), EndpointError> {
    let count_suffixes = |cloud: Cloud| host.matches(cloud.host_suffix).count();
    let is_bare_suffix = |cloud: Cloud| cloud.host_suffix.strip_prefix('.') == Some(host);
    if matches!(host, "http" | "https") {
        Err(EndpointError::DoubledScheme)
    } else if host.split('.').any(str::is_empty) || Cloud::iter().any(is_bare_suffix) {
        Err(EndpointError::EmptyLabel)
    } else if !host
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    {
        Err(EndpointError::InvalidHostCharacter)
    } else if Cloud::iter().map(count_suffixes).sum::<usize>() > 1 {
        Err(EndpointError::DoubledSuffix)
    } else if host.starts_with("portal.azure.") || host.contains(".portal.azure.") {
        Err(EndpointError::PortalUrl)
    } else {
        Ok(())
    }
}

/// Matches `${NAME}`, `$(NAME)`, `{{ name }}`, `<name>` and `%NAME%`.
fn has_placeholder(text: &str) -> bool {
    text.contains(['$', '{', '}', '<', '>', '%'])
}

fn has_user_info(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// Whether `url` addresses a search service directly.
fn is_azure_url(url: &Url) -> bool {
    url.domain().and_then(Cloud::from_host).is_some()
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
