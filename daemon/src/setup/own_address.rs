//! This machine's address at home, from the kernel's tables: the service may not ask for its interfaces.

use std::fs;
use std::net::Ipv4Addr;

pub fn find() -> Option<Ipv4Addr> {
    // The service is not shown /proc/net.
    let read = |table: &str| fs::read_to_string(format!("/proc/self/net/{table}")).unwrap_or_default();
    nearest_to_router(&read("fib_trie"), &read("route"))
}

/// A container bridge or a VPN gives the machine other addresses, which no phone or plug reaches.
fn nearest_to_router(trie: &str, routes: &str) -> Option<Ipv4Addr> {
    let router = routes.lines().find_map(router_of).unwrap_or(Ipv4Addr::UNSPECIFIED);
    let local = trie.lines().zip(trie.lines().skip(1)).filter(|(_, kind)| kind.trim() == "/32 host LOCAL");
    let addresses = local.filter_map(|(leaf, _)| leaf.split_whitespace().next_back()?.parse::<Ipv4Addr>().ok());
    addresses.filter(|address| !address.is_loopback()).min_by_key(|address| address.to_bits() ^ router.to_bits())
}

/// `None` unless this is the default route.
fn router_of(route: &str) -> Option<Ipv4Addr> {
    let mut columns = route.split_whitespace().skip(1);
    let (destination, router) = (columns.next()?, columns.next()?);
    let router = u32::from_str_radix(router, 16).ok()?;
    (destination == "00000000").then_some(Ipv4Addr::from(router.to_ne_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_on_the_routers_network_is_preferred_to_a_container_bridge() {
        let leaf = |address: &str, kind: &str| format!("     |-- {address}\n        /32 {kind}\n");
        let own = ["127.0.0.1", "172.17.0.1", "192.168.1.5"].map(|address| leaf(address, "host LOCAL"));
        let trie = own.concat() + leaf("192.168.1.255", "link BROADCAST").as_str();
        let router = u32::from_ne_bytes([192, 168, 1, 254]);
        let routes = format!("Iface\tDestination\tGateway\nbr0\t000011AC\t00000000\neth0\t00000000\t{router:08X}\n");
        assert_eq!(nearest_to_router(&trie, &routes), Some(Ipv4Addr::new(192, 168, 1, 5)));
        assert_eq!(nearest_to_router(&own[0], ""), None);
    }
}
