"""The MCP adapter: `Relay` carries messages as they are, and `Translator` adapts them."""
