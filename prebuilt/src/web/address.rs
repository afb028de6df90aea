//! Which addresses belong to the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const BLOCKED_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),       // this network
    ([10, 0, 0, 0], 8),      // private
    ([100, 64, 0, 0], 10),   // carrier-grade NAT
    ([127, 0, 0, 0], 8),     // loopback
    ([169, 254, 0, 0], 16),  // link-local, where clouds serve their credentials
    ([172, 16, 0, 0], 12),   // private
    ([192, 0, 0, 0], 24),    // protocol assignments
    ([192, 0, 2, 0], 24),    // documentation
    ([192, 168, 0, 0], 16),  // private
    ([198, 18, 0, 0], 15),   // benchmarking
    ([198, 51, 100, 0], 24), // documentation
    ([203, 0, 113, 0], 24),  // documentation
    ([224, 0, 0, 0], 4),     // multicast
    ([240, 0, 0, 0], 4),     // reserved, and broadcast
];

/// Whether the guard takes `address` to be on the public internet.
///
/// These IPv4 ranges are not public: `0/8`, `10/8`, `100.64/10`, `127/8`, `169.254/16`,
/// `172.16/12`, `192.0.0/24`, `192.0.2/24`, `192.168/16`, `198.18/15`, `198.51.100/24`,
/// `203.0.113/24`, `224/4` and `240/4`. In IPv6, only `2000::/3` is public, without `2001::/23` and
/// `2001:db8::/32`. A mapped, NAT64 or 6to4 address is judged by the IPv4 address that it carries.
///
/// ```
/// use toolwright_prebuilt::web::is_public_address;
///
/// assert!(is_public_address([93, 184, 215, 14].into()));
/// assert!(!is_public_address("::ffff:10.0.0.1".parse().unwrap()));
/// ```
pub fn is_public_address(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address.to_bits()),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: u32) -> bool {
    !BLOCKED_V4.iter().any(|&(network, prefix)| {
        (address ^ Ipv4Addr::from(network).to_bits()).leading_zeros() >= prefix
    })
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] // mapped
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low] // NAT64
        | [0x2002, high, low, ..] => is_public_v4(u32::from(high) << 16 | u32::from(low)), // 6to4
        [0x2001, 0..0x200 | 0xdb8, ..] => false, // protocol assignments, documentation
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}
