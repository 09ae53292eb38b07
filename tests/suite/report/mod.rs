mod demo;
mod indexer;
mod indexer_list;
mod model;
mod page;
mod page_browser;
mod tenants;
