//! The HTML pages. They load nothing from another origin, and work without their script.

mod card;
mod components;
mod day_chart;
mod indexer;
mod indexer_list;
mod layout;
mod overview;
mod plan;
mod query;
mod scale;
mod tables;
mod tenant_list;
mod week_chart;

pub use indexer::render_indexer_page;
pub use indexer_list::render_indexer_list;
pub use layout::render_message_page;
pub use overview::render_overview;
pub use plan::render_plan_page;
pub use query::{AutoRefresh, PageQuery, SortOrder};
pub use tenant_list::render_tenant_list;

pub const STYLESHEET: &str = include_str!("status.css");
pub const SCRIPT: &str = include_str!("status.js");
