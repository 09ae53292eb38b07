mod client;
mod discovery;
mod faults;
mod identity;
#[cfg(target_os = "linux")]
mod limits;
mod network;
mod samples;
