//! The only code that uses the network.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};
use ureq::Body;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use crate::digest::hex;

pub fn text(url: &str, timeout: Duration) -> Result<String> {
    Ok(get(url, timeout)?.read_to_string()?)
}

/// Fills `file` and rewinds it, with a progress bar if stderr is a terminal. Returns the SHA-256.
pub fn to_file(url: &str, file: &mut File, timeout: Duration) -> Result<String> {
    let body = get(url, timeout)?;
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {bytes_per_sec}")?;
    let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
    let mut reader = bar.with_style(style).wrap_read(body.into_reader());
    let (mut digest, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    while let count @ 1.. = reader.read(&mut buffer)? {
        digest.update(&buffer[..count]);
        file.write_all(&buffer[..count])?;
    }
    file.rewind()?;
    Ok(hex(&digest.finalize()))
}

/// The address without the user name, password and query that a private mirror's may hold.
pub fn public(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

fn get(url: &str, timeout: Duration) -> Result<Body> {
    let uri: Uri = url.parse().context("it is not a URL")?;
    let local = is_local(&uri)?;
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is far lighter to build"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider));
    let mut config = ureq::Agent::config_builder()
        .user_agent(concat!("acp-switchboard/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls.build())
        .https_only(!local)
        .timeout_resolve(Some(timeout))
        .timeout_connect(Some(timeout))
        .timeout_per_read(Some(timeout))
        .timeout_per_write(Some(timeout));
    if local {
        config = config.proxy(None);
    }
    // As text only: a broken pipe to the server must not pass for the end of our own output.
    let response =
        config.build().new_agent().get(uri).call().map_err(|error| anyhow!("{error}"))?;
    Ok(response.into_body())
}

/// What we download gets run, so anything that is not on this machine must come over TLS.
fn is_local(uri: &Uri) -> Result<bool> {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    ensure!(local || uri.scheme_str() == Some("https"), "only https is used for another machine");
    Ok(local)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_this_machine_only() {
        let check = |url: &str| is_local(&url.parse().unwrap()).ok();
        assert_eq!(check("http://127.0.0.1:8/r.json"), Some(true));
        assert_eq!(check("http://[::1]:8/r.json"), Some(true));
        assert_eq!(check("https://mirror.example/r.json"), Some(false));
        assert_eq!(check("http://mirror.example/r.json"), None);
        assert_eq!(check("http://localhost.example/r.json"), None);
    }

    #[test]
    fn a_shown_address_has_no_credentials() {
        let shown = public("https://me:p@ss@mirror.example/a@1/r.json?token=t");
        assert_eq!(shown, "https://mirror.example/a@1/r.json");
    }
}
