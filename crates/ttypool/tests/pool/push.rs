//! Web Push, against a push service on loopback that checks the signature and decrypts.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};
use serde_json::{Value, json};
use web_push_native::p256::SecretKey;
use web_push_native::p256::elliptic_curve::sec1::ToEncodedPoint;

use crate::support::{Pool, eventually};
use crate::text;

const AUTH: [u8; 16] = [9; 16];

struct Service {
    listener: TcpListener,
    browser_key: SecretKey,
}

impl Service {
    fn origin(&self) -> String {
        format!("http://{}", self.listener.local_addr().unwrap())
    }

    fn subscription(&self, endpoint: &str) -> Value {
        let key = BASE64.encode(self.browser_key.public_key().to_encoded_point(false));
        json!({"endpoint": endpoint, "p256dh": key, "auth": BASE64.encode(AUTH)})
    }

    fn receive(&self, server_key: &str, status: u16) -> Value {
        let mut accepted = None;
        eventually("a push has come", || {
            self.listener.accept().map(|(stream, _)| accepted = Some(stream)).is_ok()
        });
        let mut stream = BufReader::new(accepted.unwrap());
        let head = stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let headers: HashMap<_, _> = head
            .filter_map(|line| line.split_once(": ").map(|(a, b)| (a.to_owned(), b.to_owned())))
            .collect();
        let mut body = vec![0; headers["content-length"].parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        write!(stream.get_mut(), "HTTP/1.1 {status} x\r\nContent-Length: 0\r\n\r\n").unwrap();

        assert_eq!([&headers["content-encoding"], &headers["ttl"]], ["aes128gcm", "3600"]);
        let (token, key) =
            headers["authorization"].strip_prefix("vapid t=").unwrap().split_once(", k=").unwrap();
        let ((signed, signature), decode) =
            (token.rsplit_once('.').unwrap(), |part: &str| BASE64.decode(part).unwrap());
        assert_eq!(key, server_key);
        UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, decode(key))
            .verify(signed.as_bytes(), &decode(signature))
            .unwrap();
        let claims: Value =
            serde_json::from_slice(&decode(signed.split_once('.').unwrap().1)).unwrap();
        assert_eq!(claims["aud"], self.origin());
        serde_json::from_slice(
            &web_push_native::decrypt(body, &self.browser_key, &AUTH.into()).unwrap(),
        )
        .unwrap()
    }
}

#[test]
fn a_question_or_a_failure_is_pushed_once_to_a_device_that_asked_and_may_see_it() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (service, pool) = (
        Service { listener, browser_key: SecretKey::from_slice(&[7; 32]).unwrap() },
        Pool::with_say(),
    );
    let subscription = service.subscription(&format!("{}/push/1", service.origin()));
    let unlisted = pool.pair(&pool.serve_page(), "").ask("POST /api/push", &subscription);
    assert!(text(&unlisted.json(400)["hint"]).contains("remote.push_hosts"));

    pool.ok("config set remote.push_hosts 127.0.0.1");
    let ask = |what| {
        format!(r#"read _; say agent.running; say agent.needs-input '"state":{{"text":"{what}"}}'"#)
    };
    let fail = r"read _; say session.end; printf '\033]7501;state=working\a\033]7501;state=error:msg=NTAw\a'";
    pool.start("mine", &format!("{}; {fail}; {}; cat", ask("First?"), ask("Second?")));
    pool.start("other", &format!("{}; cat", ask("Secret?")));
    let phone = pool.pair(&pool.serve_page(), "--terminal mine");
    let key = phone.ask("POST /api/pool", "").next("")["about"]["push_key"].take();
    assert_eq!(phone.ask("POST /api/push", &subscription).status, 204);
    pool.ok("terminal send other --enter");
    pool.ok("terminal send mine --enter");
    let opens = phone.ask("POST /api/pool", "").next("")["changed"][0]["lasting_target"].take();
    for status in [503, 201] {
        assert_eq!(
            service.receive(text(&key), status),
            json!({"title": "mine needs input", "body": "First?", "tag": "local:mine", "opens": opens})
        );
    }

    pool.ok("terminal send mine --enter");
    assert_eq!(
        service.receive(text(&key), 201),
        json!({"title": "mine failed", "body": "500", "tag": "local:mine", "opens": opens})
    );

    pool.ok("daemon restart");
    pool.ok("terminal send mine --enter");
    assert_eq!(service.receive(text(&key), 410)["body"], "Second?");
    eventually("the ended subscription is dropped", || {
        pool.json("pair list")["items"][1]["push"] == false
    });
}
