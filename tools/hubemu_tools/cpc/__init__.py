"""What the `hubctl cpc` commands do with a radio's serial port."""
