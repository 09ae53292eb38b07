mod auto_detail;
mod chaos;
mod collect;
mod freshness;
mod reader;
mod restart;
mod scheduler;
