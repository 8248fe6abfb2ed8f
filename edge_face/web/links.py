"""The links that open the page, and their QR codes."""

import io
import ipaddress
import socket

import ifaddr
import segno

from .access_control import AccessPolicy, is_loopback

WILDCARD_HOSTS = "0.0.0.0", "::"
VIRTUAL_INTERFACE_PREFIXES = "docker", "br-", "veth", "virbr", "podman", "cni"
"""Bridges for containers and virtual machines, which a phone cannot reach."""


def list_network_addresses(ip_version: int) -> list[str]:
    """This device's addresses. Those of a private network come first, before a VPN's."""
    addresses = [
        ipaddress.ip_address(entry.ip if isinstance(entry.ip, str) else entry.ip[0])
        for adapter in ifaddr.get_adapters()
        if not adapter.name.startswith(VIRTUAL_INTERFACE_PREFIXES)
        for entry in adapter.ips
    ]
    return [
        str(address)
        for address in sorted(addresses, key=lambda address: not address.is_private)
        if address.version == ip_version and not (address.is_loopback or address.is_link_local)
    ]


def list_links(policy: AccessPolicy, port: int) -> list[str]:
    """Links by address precede the `.local` name, which many Android phones cannot resolve."""
    hosts = [policy.bound_host]
    if policy.bound_host in WILDCARD_HOSTS:
        hosts = list_network_addresses(6 if ":" in policy.bound_host else 4)
        hosts.append(f"{socket.gethostname().partition('.')[0]}.local")
    query = f"?token={policy.token}" if policy.token else ""
    return [f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}" for host in hosts]


def is_reachable_from_network(policy: AccessPolicy) -> bool:
    return not is_loopback(policy.bound_host)


def format_qr_code(link: str) -> str:
    """For a terminal."""
    text = io.StringIO()
    segno.make_qr(link).terminal(text, compact=True, border=2)
    return text.getvalue().rstrip("\n")


def make_qr_data_url(link: str) -> str:
    return segno.make_qr(link).png_data_uri(scale=8)
