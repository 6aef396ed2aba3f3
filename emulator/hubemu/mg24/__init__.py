"""The MG24 radio co-processor: a CPC secondary that carries a Zigbee coordinator."""
