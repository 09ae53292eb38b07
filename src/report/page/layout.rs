//! The frame that all pages share.

use maud::{DOCTYPE, Html, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::components::{Severity, render_inline_code};
use super::query::{AutoRefresh, INDEXER_LIST_PATH, OVERVIEW_PATH, PageQuery};
use crate::format::escape_control_characters;
use crate::time::Time;

const PRODUCT_TITLE: &str = "Indexer runtime quota";
const REFRESH_SECONDS: u32 = 30;

pub struct Layout<'a> {
    pub query: &'a PageQuery<'a>,
    /// The page's own path. `None` for a page that does not refresh.
    pub refresh_path: Option<&'static str>,
    /// Precedes the product's title in the browser's tab.
    pub title: Option<&'a str>,
    /// The color of the favicon.
    pub severity: Severity,
    /// The time of the page's values.
    pub now: Option<Time>,
    /// Shown at the right of the header.
    pub aside: Html,
}

impl<'a> Layout<'a> {
    pub fn new(query: &'a PageQuery, title: &'a str) -> Self {
        Self {
            query,
            refresh_path: None,
            title: Some(title),
            severity: Severity::Neutral,
            now: None,
            aside: html! {},
        }
    }

    pub fn render_page(&self, content: &Html) -> String {
        let is_refreshing = self.refresh_path.is_some() && self.query.is_refreshing();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="color-scheme" content="light dark";
                    title {
                        @if let Some(title) = self.title { (escape_control_characters(title)) " · " }
                        (PRODUCT_TITLE)
                    }
                    link rel="icon" href=(build_icon_url(self.severity));
                    link rel="stylesheet" href="status.css";
                    @if is_refreshing {
                        script src="status.js" data-refresh-seconds=(REFRESH_SECONDS) defer {}
                        noscript { meta http-equiv="refresh" content=(REFRESH_SECONDS); }
                    }
                }
                body {
                    (self.render_header())
                    p #refresh-error .error role="alert" hidden {
                        "The exporter cannot be reached. The values below are as of the time above."
                    }
                    main { (content) }
                    footer {
                        p {
                            "Runtime is not clock time: two indexers that run for one hour use two runtime hours."
                        }
                        p {
                            (env!("CARGO_PKG_NAME")) " " (env!("CARGO_PKG_VERSION"))
                            " · " a href="metrics" { "Metrics" }
                            " · " a href="api/v1/services" { "JSON" }
                        }
                    }
                }
            }
        };
        page.into_string()
    }

    fn render_header(&self) -> Html {
        let all_services = self.query.select_service(None);
        html! {
            header {
                div {
                    h1 { (PRODUCT_TITLE) }
                    p {
                        "Azure AI Search"
                        @if let Some(now) = self.now {
                            " · "
                            time datetime=(now) { (now.to_timestamp().strftime("%-d %b %Y, %H:%M:%S UTC")) }
                        }
                        @if let Some(path) = self.refresh_path { " · " (self.render_refresh_toggle(path)) }
                    }
                }
                (self.aside)
            }
            nav aria-label="Pages" {
                a href=(all_services.format_url(OVERVIEW_PATH)) { "All services" }
                @if let Some(service) = self.query.service {
                    a href=(self.query.format_service_url(service)) { (escape_control_characters(service)) }
                }
                a href=(self.query.select_service(self.query.service).format_url(INDEXER_LIST_PATH)) {
                    "Find an indexer"
                }
            }
        }
    }

    fn render_refresh_toggle(&self, path: &str) -> Html {
        let (refresh, label) = if self.query.is_refreshing() {
            (Some(AutoRefresh::Off), "Pause updates")
        } else {
            (None, "Resume updates")
        };
        let toggled = PageQuery {
            refresh,
            ..*self.query
        };
        html! { a href=(toggled.format_url(path)) { (label) } }
    }
}

/// A page with only `message`, such as an error.
pub fn render_message_page(query: &PageQuery, title: &str, message: &str) -> String {
    Layout::new(query, title).render_page(&html! {
        section.panel {
            h2 { (title) }
            @for line in message.lines() { p.verdict { (render_inline_code(line)) } }
        }
    })
}

/// A favicon in the color of `severity`, visible while the tab is in the background.
fn build_icon_url(severity: Severity) -> String {
    let color = match severity {
        Severity::Bad => "crimson",
        Severity::Warning => "orange",
        Severity::Good => "seagreen",
        Severity::Neutral => "gray",
    };
    let circle = format!("<circle cx='1' cy='1' r='.8' fill='{color}'/>");
    let svg = format!("<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 2 2'>{circle}</svg>");
    format!(
        "data:image/svg+xml,{}",
        utf8_percent_encode(&svg, NON_ALPHANUMERIC)
    )
}
