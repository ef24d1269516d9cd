//! Throwaway certificates.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::Site;

impl Site {
    /// Writes `tls/NAME.pem` and `tls/NAME.key`. `ca` vouches for `server` (localhost and 127.0.0.1) and for
    /// `client`; `other-ca` vouches for `stranger`.
    pub fn write_certificates(&self) {
        for (authority, names) in [("ca", &["server", "client"][..]), ("other-ca", &["stranger"])] {
            let mut params = CertificateParams::default();
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.distinguished_name.push(DnType::CommonName, authority);
            let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
            self.write(&format!("tls/{authority}.pem"), issuer.pem());
            for name in names {
                let key = KeyPair::generate().unwrap();
                let params =
                    CertificateParams::new(["localhost".to_owned(), "127.0.0.1".to_owned()]).unwrap();
                self.write(&format!("tls/{name}.pem"), params.signed_by(&key, &issuer).unwrap().pem());
                self.write(&format!("tls/{name}.key"), key.serialize_pem());
            }
        }
    }
}
