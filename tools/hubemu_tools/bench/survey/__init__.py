"""`hubctl bench --survey`: each feature through each interface, on homes of three sizes."""
