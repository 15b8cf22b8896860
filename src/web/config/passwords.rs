//! `basic_auth_users`.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::HeaderValue;
use ring::digest::{SHA256, digest};
use subtle::ConstantTimeEq;

use crate::web::blocking_queue::BlockingQueue;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuthResult {
    Accepted,
    Refused,
    /// Too many other passwords are waiting to be checked.
    Busy,
}

pub struct Passwords {
    hashes: BTreeMap<String, String>,
    /// A digest of each user's credentials once bcrypt has accepted them, so that a scrape does not pay for it again.
    accepted: RefCell<BTreeMap<String, Vec<u8>>>,
}

impl Passwords {
    pub fn new(hashes: BTreeMap<String, String>) -> Result<Self> {
        ensure!(!hashes.is_empty(), "no user is listed; add one, or remove the line to serve without passwords");
        for (user, hash) in &hashes {
            ensure!(!user.contains(':'), "{user:?}: a user's name cannot hold a colon");
            let valid = hash.parse::<bcrypt::HashParts>().is_ok_and(|parts| (4..=31).contains(&parts.get_cost()));
            ensure!(valid, "{user:?}: not a bcrypt hash; make one with `htpasswd -nBC 10 USER`");
        }
        Ok(Self { hashes, accepted: RefCell::default() })
    }

    pub async fn check(&self, authorization: Option<&HeaderValue>, queue: &BlockingQueue) -> AuthResult {
        let Some((user, password)) = authorization.and_then(credentials) else { return AuthResult::Refused };
        let known = self.hashes.get(&user);
        // A stranger is checked against someone's hash, so that the time taken does not tell who exists.
        let Some(hash) = known.or(self.hashes.values().next()).cloned() else { return AuthResult::Refused };
        let seal = digest(&SHA256, &[hash.as_bytes(), &password].concat());
        if self.accepted.borrow().get(&user).is_some_and(|accepted| accepted.ct_eq(seal.as_ref()).into()) {
            return AuthResult::Accepted;
        }
        match queue.run(move || bcrypt::verify(password, &hash).unwrap_or(false)).await {
            Some(Ok(true)) if known.is_some() => {
                self.accepted.borrow_mut().insert(user, seal.as_ref().to_vec());
                AuthResult::Accepted
            }
            Some(_) => AuthResult::Refused,
            None => AuthResult::Busy,
        }
    }
}

fn credentials(authorization: &HeaderValue) -> Option<(String, Vec<u8>)> {
    let (_, encoded) = authorization.to_str().ok()?.split_once(' ').filter(|(s, _)| s.eq_ignore_ascii_case("basic"))?;
    let decoded = BASE64_STANDARD.decode(encoded.trim()).ok()?;
    let mut parts = decoded.splitn(2, |&byte| byte == b':');
    Some((String::from_utf8(parts.next()?.to_vec()).ok()?, parts.next()?.to_vec()))
}
