//! Installs an agent that comes as an archive or as a bare executable.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{Binary, download};

const NOT_SUPPORTED: [&str; 9] =
    [".xz", ".zst", ".gz", ".7z", ".dmg", ".pkg", ".deb", ".rpm", ".msi"];

enum Format {
    Zip,
    TarGz,
    TarBz2,
    Bare,
}

impl Binary {
    /// Where its command is, once it is unpacked in `folder`.
    pub fn command_in(&self, folder: &Path) -> Result<PathBuf> {
        let mut command = folder.to_owned();
        for part in Path::new(&self.cmd.replace('\\', "/")).components() {
            match part {
                Component::Normal(name) => command.push(name),
                Component::CurDir => {}
                _ => bail!("its command {:?} is outside its archive", self.cmd),
            }
        }
        Ok(command)
    }

    pub fn has_checksum(&self) -> bool {
        self.sha256.is_some()
    }

    /// Downloads, verifies and unpacks it into `folder`. Returns its command.
    pub(super) fn install(&self, folder: &Path, timeout: Duration) -> Result<PathBuf> {
        let address = download::public(&self.archive);
        let format = Format::of(&address)?;
        let command = self.command_in(folder)?;
        let mut file = tempfile::tempfile_in(folder)?;
        let actual = download::to_file(&self.archive, &mut file, timeout)
            .with_context(|| format!("cannot download {address}"))?;
        if let Some(expected) = &self.sha256 {
            ensure!(
                expected.eq_ignore_ascii_case(&actual),
                "the checksum of {address} is {actual}, but the registry says {expected}"
            );
        }
        format
            .unpack(file, folder, &command)
            .with_context(|| format!("cannot unpack {address}"))?;
        let real = command.canonicalize().ok().filter(|real| real.is_file());
        let real = real.with_context(|| format!("{address} holds no {:?}", self.cmd))?;
        ensure!(
            real.starts_with(folder.canonicalize()?),
            "its command {:?} is a link to outside its archive",
            self.cmd
        );
        // A bare download has no mode, and neither has a zip made on Windows.
        #[cfg(unix)]
        fs::set_permissions(&real, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        Ok(command)
    }
}

impl Format {
    fn of(address: &str) -> Result<Self> {
        let address = address.to_lowercase();
        let ends = |endings: &[&str]| endings.iter().any(|ending| address.ends_with(ending));
        Ok(if ends(&[".zip"]) {
            Self::Zip
        } else if ends(&[".tar.gz", ".tgz"]) {
            Self::TarGz
        } else if ends(&[".tar.bz2", ".tbz2"]) {
            Self::TarBz2
        } else if ends(&NOT_SUPPORTED) {
            bail!("{address} is not a zip, a tar.gz, a tar.bz2 or a bare executable")
        } else {
            Self::Bare
        })
    }

    /// Both libraries write nothing outside `folder`, whether by `..` or through a link.
    fn unpack(self, file: File, folder: &Path, command: &Path) -> Result<()> {
        let mut file = BufReader::new(file);
        match self {
            Self::Zip => zip::ZipArchive::new(file)?.extract(folder)?,
            Self::TarGz => {
                tar::Archive::new(flate2::bufread::MultiGzDecoder::new(file)).unpack(folder)?;
            }
            Self::TarBz2 => {
                tar::Archive::new(bzip2::bufread::MultiBzDecoder::new(file)).unpack(folder)?;
            }
            Self::Bare => {
                fs::create_dir_all(command.parent().unwrap_or(folder))?;
                io::copy(&mut file, &mut File::create(command)?)?;
            }
        }
        Ok(())
    }
}
