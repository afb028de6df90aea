//! Verifying an access token.

use jsonwebtoken::crypto::{CryptoProvider, aws_lc};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, Validation};
use serde_json::Value;

use super::keys::Unreachable;
use super::{Claims, OAuth};

/// Public-key signatures alone. With a shared secret, whoever can verify a token can also make one.
const ALGORITHMS: [Algorithm; 9] = [
    Algorithm::RS256,
    Algorithm::RS384,
    Algorithm::RS512,
    Algorithm::PS256,
    Algorithm::PS384,
    Algorithm::PS512,
    Algorithm::ES256,
    Algorithm::ES384,
    Algorithm::EdDSA,
];

/// How far the issuer's clock may be ahead of ours.
const CLOCK_SKEW_SECONDS: u64 = 60;

pub(super) enum Rejection {
    /// With the reason, which quotes nothing of the token.
    Invalid(&'static str),
    Unreachable,
}

impl OAuth {
    pub(super) async fn verify_token(&self, token: &str) -> Result<Claims, Rejection> {
        let header = jsonwebtoken::decode_header(token).ok();
        let header = header.filter(|header| ALGORITHMS.contains(&header.alg));
        let header = header.ok_or(Rejection::Invalid(
            "is not a JWT with a public-key signature",
        ))?;
        let keys = self.keys.matching(&header).await;
        let keys = keys.map_err(|Unreachable| Rejection::Unreachable)?;

        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        validation.set_issuer(&[&self.issuer]);
        validation.validate_nbf = true;
        // Compared below, where case and a final slash are allowed for.
        validation.validate_aud = false;
        // `leeway` is for both `nbf` and `exp`. `reject_tokens_expiring_in_less_than` undoes it for `exp`.
        validation.leeway = CLOCK_SKEW_SECONDS;
        validation.reject_tokens_expiring_in_less_than = CLOCK_SKEW_SECONDS;

        // The library would panic if another crate in the program has turned on its other backend.
        if CryptoProvider::try_get_default().is_none() {
            let _ = aws_lc::DEFAULT_PROVIDER.install_default();
        }
        for key in keys {
            let reason = match jsonwebtoken::decode(token, &key.public, &validation) {
                Ok(verified) => return self.check_claims(Claims::new(verified.claims)),
                Err(error) => match error.kind() {
                    ErrorKind::InvalidSignature => continue,
                    ErrorKind::ExpiredSignature => "has expired",
                    ErrorKind::ImmatureSignature => "is not valid yet",
                    ErrorKind::InvalidIssuer => "is from another issuer",
                    ErrorKind::MissingRequiredClaim(_) => "lacks one of exp, iss, aud and sub",
                    _ => "is malformed",
                },
            };
            return Err(Rejection::Invalid(reason));
        }
        Err(Rejection::Invalid(
            "is not signed by one of the issuer's keys",
        ))
    }

    fn check_claims(&self, claims: Claims) -> Result<Claims, Rejection> {
        let audiences = match claims.get("aud") {
            Some(Value::Array(audiences)) => audiences.as_slice(),
            audience => audience.map_or(&[][..], std::slice::from_ref),
        };
        let mut audiences = audiences.iter().filter_map(Value::as_str);
        if !audiences.any(|audience| self.is_audience(audience)) {
            return Err(Rejection::Invalid("is for another audience"));
        }
        if claims.subject().is_empty() {
            return Err(Rejection::Invalid("names no user"));
        }
        if claims.get("cnf").is_some() {
            return Err(Rejection::Invalid(
                "is bound to a key, and so is not a bearer token",
            ));
        }
        Ok(claims)
    }

    fn is_audience(&self, audience: &str) -> bool {
        match &self.audience {
            Some(own) => audience == own,
            None => reqwest::Url::parse(audience)
                .is_ok_and(|url| super::canonical(&url) == self.resource),
        }
    }
}
