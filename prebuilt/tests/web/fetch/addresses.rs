//! The guard's verdicts on addresses and names. Nothing here opens a connection.

use std::future::ready;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use toolwright_prebuilt::web::{ClientOptions, FetchErrorKind, GuardedClient, is_public_address};

use crate::support::{assert_has, refusal};

const BLOCKED_V4: [(&str, &str); 14] = [
    ("0.0.0.0", "0.255.255.255"),
    ("10.0.0.0", "10.255.255.255"),
    ("100.64.0.0", "100.127.255.255"),
    ("127.0.0.0", "127.255.255.255"),
    ("169.254.0.0", "169.254.255.255"),
    ("172.16.0.0", "172.31.255.255"),
    ("192.0.0.0", "192.0.0.255"),
    ("192.0.2.0", "192.0.2.255"),
    ("192.168.0.0", "192.168.255.255"),
    ("198.18.0.0", "198.19.255.255"),
    ("198.51.100.0", "198.51.100.255"),
    ("203.0.113.0", "203.0.113.255"),
    ("224.0.0.0", "239.255.255.255"),
    ("240.0.0.0", "255.255.255.255"),
];

const BLOCKED_V6: [(&str, &str); 4] = [
    ("::", "1fff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"),
    ("2001::", "2001:1ff:ffff:ffff:ffff:ffff:ffff:ffff"),
    ("2001:db8::", "2001:db8:ffff:ffff:ffff:ffff:ffff:ffff"),
    ("4000::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"),
];

const PUBLIC: &str = "93.184.215.14";

/// A client for which every name has these addresses.
fn resolving_to(addresses: &[&str], options: ClientOptions) -> GuardedClient {
    let addresses: Vec<IpAddr> = addresses.iter().map(|a| a.parse().unwrap()).collect();
    GuardedClient::new(options.resolver(move |_| ready(Ok(addresses.clone())))).unwrap()
}

async fn verdict(client: &GuardedClient, url: &str) -> Option<FetchErrorKind> {
    client.check(url).await.err().map(|error| error.kind())
}

#[test]
fn both_edges_of_each_ipv4_range_are_blocked_and_their_neighbours_are_not() {
    for (first, last) in BLOCKED_V4 {
        let [low, high] = [first, last].map(|edge| edge.parse::<Ipv4Addr>().unwrap().to_bits());
        // The last two ranges touch.
        let before = if first == "240.0.0.0" {
            None
        } else {
            low.checked_sub(1)
        };
        let after = if first == "224.0.0.0" {
            None
        } else {
            high.checked_add(1)
        };
        let outside = before.into_iter().chain(after).map(|bits| (bits, true));
        for (bits, is_public) in outside.chain([(low, false), (high, false)]) {
            let v4 = Ipv4Addr::from_bits(bits);
            let nat64 = Ipv6Addr::from_bits(0x0064_ff9b << 96 | u128::from(bits));
            let six_to_four = Ipv6Addr::from_bits(0x2002 << 112 | u128::from(bits) << 80 | 1);
            assert_eq!(is_public_address(v4.into()), is_public, "{v4}");
            for v6 in [v4.to_ipv6_mapped(), nat64, six_to_four] {
                assert_eq!(is_public_address(v6.into()), is_public, "{v6}");
            }
        }
    }
}

#[test]
fn both_edges_of_each_ipv6_range_are_blocked_and_their_neighbours_are_not() {
    let is_public = |bits| is_public_address(Ipv6Addr::from_bits(bits).into());
    for (first, last) in BLOCKED_V6 {
        let [low, high] = [first, last].map(|edge| edge.parse::<Ipv6Addr>().unwrap().to_bits());
        assert!(!is_public(low) && !is_public(high), "{first}");
        let mut outside = low.checked_sub(1).into_iter().chain(high.checked_add(1));
        assert!(outside.all(is_public), "{first}");
    }
    for address in [
        "::1",
        "::8.8.8.8",
        "64:ff9b:1::808:808",
        "fd00::1",
        "fe80::1",
        "ff02::1",
    ] {
        assert!(!is_public_address(address.parse().unwrap()), "{address}");
    }
}

#[tokio::test]
async fn a_private_address_is_recognised_in_any_spelling() {
    // Were one taken for a name, it would pass.
    let client = resolving_to(&[PUBLIC], ClientOptions::default());
    #[rustfmt::skip]
    let hosts = [
        "0", "0.0.0.0", "[::]", "[::1]", "167772161", "0xa000001", "012.0.0.1", "10.1", "0xa.0.1",
        "169.254.169.254", "2852039166", "[::ffff:a9fe:a9fe]", "[64:ff9b::10.0.0.1]",
        "[2002:c0a8:1::]", "example.com@192.168.0.1", "192.168.0.1\\@example.com", "１０。０。０。１",
    ];
    for host in hosts {
        let found = verdict(&client, &format!("http://{host}/")).await;
        assert_eq!(found, Some(FetchErrorKind::Blocked), "{host}");
    }
}

#[tokio::test]
async fn ordinary_names_are_not_mistaken_for_addresses() {
    let client = resolving_to(&[PUBLIC], ClientOptions::default());
    #[rustfmt::skip]
    let hosts = [
        "fda.gov", "fcc.gov", "fe80.example", "10.example", "127.0.0.1.example", "0x7f.example",
        "dead.beef", "localhost.example", "notlocalhost", "bücher.example",
    ];
    for host in hosts {
        let found = client.check(&format!("https://{host}/")).await.unwrap();
        assert_eq!(found, [PUBLIC.parse::<IpAddr>().unwrap()], "{host}");
    }
}

#[tokio::test]
async fn a_name_is_refused_if_any_of_its_addresses_is_or_if_it_has_none() {
    for (addresses, expected) in [
        (&[PUBLIC, "2606:4700::1"][..], None),
        (&[PUBLIC, "10.0.0.1"], Some(FetchErrorKind::Blocked)),
        (&["fd00::1", PUBLIC], Some(FetchErrorKind::Blocked)),
        (&[], Some(FetchErrorKind::Unresolved)),
    ] {
        let client = resolving_to(addresses, ClientOptions::default());
        assert_eq!(verdict(&client, "http://site.test").await, expected);
    }
}

#[tokio::test]
async fn an_exemption_covers_one_address_on_one_port_or_on_all() {
    let exempt = ["10.0.0.5", "10.0.0.6:443", "[fd00::1]:8080"];
    let options = ClientOptions::default().allowed_addresses(exempt);
    let client = resolving_to(&["10.0.0.6"], options);
    for (url, passes) in [
        ("http://10.0.0.5:1234", true),
        ("https://10.0.0.5", true),
        ("http://[::ffff:10.0.0.5]", true),
        ("http://10.0.0.4", false),
        ("https://10.0.0.6", true),
        ("http://10.0.0.6", false),
        ("https://site.test", true),
        ("https://site.test:8080", false),
        ("http://[fd00::1]:8080", true),
        ("https://[fd00::1]", false),
    ] {
        assert_eq!(verdict(&client, url).await.is_none(), passes, "{url}");
    }
}

#[tokio::test]
async fn an_allowed_host_matches_its_whole_name_and_any_port_and_scheme_written_with_it() {
    let hosts = [
        "API.example.com",
        "https://pay.example",
        "db.example:8443",
        "bücher.example",
        "2606:4700::1",
    ];
    let client = resolving_to(&[PUBLIC], ClientOptions::default().allowed_hosts(hosts));
    for (url, passes) in [
        ("http://api.EXAMPLE.com:81", true),
        ("https://api.example.com./", true),
        ("https://example.com", false),
        ("https://x.api.example.com", false),
        ("https://api.example.com.evil.test", false),
        ("https://api.example.com@evil.test", false),
        ("https://pay.example", true),
        ("http://pay.example:443", false),
        ("https://pay.example:444", false),
        ("https://db.example:8443", true),
        ("https://db.example", false),
        ("https://xn--bcher-kva.example", true),
        ("https://[2606:4700:0::1]", true),
    ] {
        let expected = (!passes).then_some(FetchErrorKind::HostNotAllowed);
        assert_eq!(verdict(&client, url).await, expected, "{url}");
    }
}

#[test]
fn useless_options_are_refused_by_name() {
    let options = ClientOptions::default;
    for (options, expected) in [
        (options().allowed_hosts(["*.example.com"]), "no wildcard"),
        (options().allowed_hosts(["a.test/api"]), "`allowed_hosts`"),
        (options().allowed_hosts(["ftp://a.test"]), "`allowed_hosts`"),
        (options().allowed_hosts([""]), "`allowed_hosts`"),
        (options().allowed_hosts([""; 0]), "at least one host"),
        (options().allowed_addresses(["10.0.0.0/8"]), "10.0.0.0/8"),
        (options().timeout_ms(0), "`timeout_ms`"),
        (options().max_response_bytes(0), "`max_response_bytes`"),
        (options().user_agent("a\nb"), "`user_agent`"),
        (options().ca_file("missing.pem"), "missing.pem"),
        (options().ca_file("Cargo.toml"), "no PEM certificate"),
        (options().default_header("a", "b"), "needs `allowed_hosts`"),
        (options().default_header("Host", "b"), "cannot set host"),
        (options().default_header("a: b", ""), "no header can have"),
        (options().default_header("a", "b\nc"), "control character"),
    ] {
        assert_has(refusal(GuardedClient::new(options)), expected);
    }
}
