//! A push message, encrypted for one browser as RFC 8291 says.

use ring::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use ring::agreement::{ECDH_P256, EphemeralPrivateKey, UnparsedPublicKey, agree_ephemeral};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::{SecureRandom, SystemRandom};

/// A message is one record, which every push service must take up to this size.
const RECORD_BYTES: u32 = 4096;
const LAST_RECORD: u8 = 2;

/// The keys that a browser gives with its subscription.
pub struct BrowserKeys {
    pub public: Vec<u8>,
    pub secret: [u8; 16],
}

/// Returns 32 bytes of HKDF. A shorter key is the start of these.
fn derive(salt: &[u8], secret: &[u8], info: &[&[u8]]) -> Option<[u8; 32]> {
    let mut key = [0; 32];
    Salt::new(HKDF_SHA256, salt)
        .extract(secret)
        .expand(info, HKDF_SHA256)
        .ok()?
        .fill(&mut key)
        .ok()?;
    Some(key)
}

impl BrowserKeys {
    /// Returns the body of a push, or `None` if the public key is no point of P-256.
    pub fn encrypt(&self, text: &str) -> Option<Vec<u8>> {
        let (random, mut salt) = (SystemRandom::new(), [0; 16]);
        random.fill(&mut salt).ok()?;
        let private = EphemeralPrivateKey::generate(&ECDH_P256, &random).ok()?;
        let public = private.compute_public_key().ok()?;
        let info = [b"WebPush: info\0", &self.public[..], public.as_ref()];
        let theirs = UnparsedPublicKey::new(&ECDH_P256, &self.public);
        let shared =
            agree_ephemeral(private, &theirs, |own| derive(&self.secret, own, &info)).ok()??;
        let key = derive(&salt, &shared, &[b"Content-Encoding: aes128gcm\0"])?;
        let nonce = derive(&salt, &shared, &[b"Content-Encoding: nonce\0"])?;
        let key = LessSafeKey::new(UnboundKey::new(&AES_128_GCM, &key[..16]).ok()?);
        let nonce = Nonce::try_assume_unique_for_key(&nonce[..12]).ok()?;
        let mut record = [text.as_bytes(), &[LAST_RECORD]].concat();
        key.seal_in_place_append_tag(nonce, Aad::empty(), &mut record).ok()?;
        let public = public.as_ref();
        Some(
            [&salt[..], &RECORD_BYTES.to_be_bytes(), &[public.len() as u8], public, &record]
                .concat(),
        )
    }
}
