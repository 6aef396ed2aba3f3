"""The governed gateway: a hub's tools and a rule engine behind keys, roles and an audit log.

`web` admits a request, `calls` authorises and records it, and a tool of `tools` or `hub_tools`
runs it. Tools and the page know only the two services, which stand before `rules` and `storage`.
"""
