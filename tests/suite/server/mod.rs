mod access;
#[cfg(target_os = "linux")]
mod limits;
