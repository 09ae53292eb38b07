//! A real file system that can be filled, made read-only or stalled. It needs root, `bindfs` and `chattr`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::exporter::TEST_TIMEOUT;

#[derive(Clone, Copy, Debug)]
pub enum VolumeFault {
    Full,
    ReadOnly,
    /// No call returns, as on a network volume whose server is gone.
    Stalled,
}

/// A small tmpfs, served through a FUSE process that can be stopped. It is unmounted when dropped.
pub struct FaultyVolume {
    directory: TempDir,
    fuse_process: Child,
}

impl FaultyVolume {
    pub fn mount_new() -> Self {
        let directory = TempDir::new().unwrap();
        let [backing, mount_point] = ["backing", "volume"].map(|name| directory.path().join(name));
        fs::create_dir(&backing).unwrap();
        fs::create_dir(&mount_point).unwrap();
        run_script(r#"mount -t tmpfs -o size=8m tmpfs "$0""#, &backing);
        fs::write(backing.join("ready"), "").unwrap();
        let mut bindfs = Command::new("bindfs");
        bindfs.arg("-f").args([&backing, &mount_point]);
        let volume = Self {
            directory,
            fuse_process: bindfs.spawn().expect("bindfs is installed"),
        };
        let deadline = Instant::now() + TEST_TIMEOUT;
        while !mount_point.join("ready").exists() {
            assert!(
                Instant::now() < deadline,
                "bindfs has not mounted {mount_point:?}"
            );
            std::thread::sleep(Duration::from_millis(10));
        }
        volume
    }

    pub fn path(&self) -> PathBuf {
        self.directory.path().join("volume")
    }

    pub fn inject_fault(&self, fault: VolumeFault) {
        match fault {
            VolumeFault::Full => {
                let mut filler = File::create(self.backing_path().join("filler")).unwrap();
                let error = io::copy(&mut io::repeat(1).take(u64::MAX), &mut filler).unwrap_err();
                assert_eq!(error.kind(), io::ErrorKind::StorageFull);
            }
            // File modes do not bind root. The first pass fails if a file vanishes during it.
            VolumeFault::ReadOnly => run_script(
                r#"chattr -R +i "$0" || chattr -R +i "$0""#,
                self.backing_path(),
            ),
            VolumeFault::Stalled => self.send_signal("STOP"),
        }
    }

    pub fn clear_fault(&self, fault: VolumeFault) {
        match fault {
            VolumeFault::Full => fs::remove_file(self.backing_path().join("filler")).unwrap(),
            VolumeFault::ReadOnly => run_script(
                r#"chattr -R -i "$0" || chattr -R -i "$0""#,
                self.backing_path(),
            ),
            VolumeFault::Stalled => self.send_signal("CONT"),
        }
    }

    fn backing_path(&self) -> PathBuf {
        self.directory.path().join("backing")
    }

    fn send_signal(&self, name: &str) {
        run_script(
            &format!("kill -s {name} $0"),
            self.fuse_process.id().to_string(),
        );
    }
}

impl Drop for FaultyVolume {
    fn drop(&mut self) {
        let _ = self.fuse_process.kill();
        let _ = self.fuse_process.wait();
        let paths: [&Path; 2] = [&self.path(), &self.backing_path()];
        let _ = Command::new("umount").arg("--lazy").args(paths).status();
    }
}

/// `argument` is the script's `$0`.
fn run_script(script: &str, argument: impl AsRef<OsStr>) {
    let status = Command::new("sh")
        .args(["-c", script])
        .arg(argument)
        .status();
    assert!(status.unwrap().success(), "`{script}` failed");
}
