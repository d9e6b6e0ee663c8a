//! The server's certificate: the user's, or one that we make and keep.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;
use ttypool_config::Places;
use ttypool_config::remote::RemoteSettings;
use ttypool_config::typed::expand_home;
use ttypool_protocol::{Code, Error, Result};

use super::secret::sha256;

pub struct Certificate {
    /// The chain and the key.
    files: [PathBuf; 2],
    changed_at: [Option<SystemTime>; 2],
    config: Arc<ServerConfig>,
    is_own: bool,
}

/// Returns the paths of the user's chain and key, or `None` if they have set none. A relative path
/// starts from the config file.
fn users_files(places: &Places, settings: &RemoteSettings) -> Result<Option<[PathBuf; 2]>> {
    let resolve = |path: &String| places.config.with_file_name("").join(expand_home(path));
    match (settings.cert.is_empty(), settings.key.is_empty()) {
        (true, true) => Ok(None),
        (false, false) => Ok(Some([&settings.cert, &settings.key].map(resolve))),
        _ => Err(Error::new(Code::Config, "only one of remote.cert and remote.key is set")
            .hint("set both, or neither for a certificate that ttypool makes")),
    }
}

fn changed_at(files: &[PathBuf; 2]) -> [Option<SystemTime>; 2] {
    files.each_ref().map(|file| file.metadata().and_then(|about| about.modified()).ok())
}

fn load([chain, key]: &[PathBuf; 2]) -> Result<Arc<ServerConfig>> {
    let unusable = |file: &Path, cause: &dyn std::fmt::Display| {
        Error::new(Code::Config, format!("cannot use {} for TLS: {cause}", file.display())).hint(
            "remote.cert and remote.key name PEM files: a chain, and its key with no passphrase",
        )
    };
    let read = |file| {
        ttypool_config::read_text(file)
            .map_err(|error| unusable(file, &error))?
            .ok_or_else(|| unusable(file, &"it does not exist"))
    };
    let certificates: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(read(chain)?.trim_start_matches('\u{feff}').as_bytes())
            .collect();
    let certificates = certificates.map_err(|error| unusable(chain, &error))?;
    let secret =
        PrivateKeyDer::from_pem_slice(read(key)?.trim_start_matches('\u{feff}').as_bytes())
            .map_err(|error| unusable(key, &error))?;
    ServerConfig::builder_with_provider(Arc::new(crate::web::crypto_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, secret))
        .map(Arc::new)
        .map_err(|error| unusable(chain, &error))
}

fn make([chain, key]: &[PathBuf; 2], url: &str) -> Result<()> {
    let host = ttypool_os::process::host_name();
    let in_url = url
        .parse::<reqwest::Url>()
        .ok()
        .and_then(|url| Some(url.host_str()?.trim_matches(['[', ']']).to_owned()));
    let names =
        ["localhost".to_owned(), "127.0.0.1".to_owned(), format!("{host}.local"), host.clone()];
    let sign = || {
        let names = names.into_iter().chain(in_url).filter(|name| name.is_ascii());
        let mut params = CertificateParams::new(names.collect::<Vec<_>>())?;
        let pair = KeyPair::generate()?;
        params.distinguished_name.push(DnType::CommonName, format!("ttypool on {host}"));
        params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        Ok::<_, rcgen::Error>((params.self_signed(&pair)?.pem(), pair.serialize_pem()))
    };
    let (certificate, secret) =
        sign().map_err(|error| Error::failed("make a certificate", error))?;
    crate::write_private(key, &secret).and_then(|()| crate::write_private(chain, &certificate))
}

impl Certificate {
    /// Loads the certificate, and first makes one if need be. It returns `None` for plain HTTP.
    pub fn of(places: &Places, settings: &RemoteSettings, url: &str) -> Result<Option<Self>> {
        if !settings.uses_tls {
            return Ok(None);
        }
        let users = users_files(places, settings)?;
        let is_own = users.is_none();
        let files =
            users.unwrap_or_else(|| ["cert.pem", "key.pem"].map(|name| places.remote().join(name)));
        if is_own && load(&files).is_err() {
            make(&files, url)?;
        }
        Ok(Some(Self { changed_at: changed_at(&files), config: load(&files)?, files, is_own }))
    }

    pub fn check(places: &Places, settings: &RemoteSettings) -> Result<()> {
        match users_files(places, settings)? {
            Some(files) if settings.uses_tls => load(&files).map(drop),
            _ => Ok(()),
        }
    }

    /// Returns the SHA-256 of a certificate that ttypool has made, as browsers show it.
    pub fn own_fingerprint(&self) -> Option<String> {
        if !self.is_own {
            return None;
        }
        let certificate = CertificateDer::from_pem_file(&self.files[0]).ok()?;
        let pairs: Vec<_> = sha256(&certificate).iter().map(|byte| format!("{byte:02X}")).collect();
        Some(pairs.join(":"))
    }

    /// Returns the acceptor for a new connection. It takes up a renewed certificate, once both of
    /// its files are whole.
    pub fn acceptor(&mut self) -> TlsAcceptor {
        let now = changed_at(&self.files);
        if now != self.changed_at
            && let Ok(config) = load(&self.files)
        {
            self.config = config;
            self.changed_at = now;
        }
        TlsAcceptor::from(Arc::clone(&self.config))
    }
}
