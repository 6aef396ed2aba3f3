PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
PEERS := .peers/python/ready .peers/node/ready .peers/micropython/ready .peers/chip/ready \
	.peers/vitest/ready .peers/esptool/ready .peers/radio/ready .peers/catalogue/ready \
	.peers/newest/ready .peers/gateway/ready .peers/wheels/ready

# More workers than cores, since many tests wait.
WORKERS ?= 3
TEST := $(BIN)/pytest -m "not interop" -n $(WORKERS) --dist worksteal
# Else each process that a test starts compiles the project anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all interop lint bench soak fuzz load docs clean

run: $(READY)
	$(BIN)/hubctl run $(ARGS)

test: $(READY)
	$(TEST) $(ARGS)

test-all: $(READY)
	$(TEST) --thorough $(ARGS)

interop: $(READY) $(PEERS)
	$(BIN)/python -m tests.interop.matter.namespace $(BIN)/pytest -m interop --thorough $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform darwin
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

bench: $(READY) .peers/node/ready .peers/chip/ready
	$(BIN)/hubctl bench --node-modules .peers/node/node_modules \
		--chip-python .peers/chip/bin/python $(ARGS)

soak: $(READY)
	$(BIN)/python -m tests.emulator.history $(ARGS)

# atheris has wheels for few platforms, so it is not among the other tools.
fuzz: $(READY)
	$(BIN)/pip install --quiet atheris coverage
	$(BIN)/python -m tests.fuzz $(ARGS)

load: $(READY)
	$(BIN)/python -m tests.load $(ARGS)

docs: $(READY)
	$(BIN)/python -m tests.references

clean:
	rm -rf .venv .peers

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev,gateway]"
	touch $@

# Apart from .venv, since the vendor's SDK pins an older aioesphomeapi.
.peers/python/ready: Makefile
	$(PYTHON) -m venv .peers/python
	.peers/python/bin/pip install --quiet --upgrade aioesphomeapi bellows==1.2.1 zigpy==2.4.0 \
		pyspinel==1.0.3 dpkt
	touch $@

# GPL, so it is only ever run as a program of its own.
.peers/esptool/ready: Makefile
	$(PYTHON) -m venv .peers/esptool
	.peers/esptool/bin/pip install --quiet esptool==5.7.0 esp-idf-nvs-partition-gen \
		esp-idf-defs==0.1.7
	touch $@

# The flasher is GPL, so it too is only ever run as a program of its own.
.peers/radio/ready: Makefile
	$(PYTHON) -m venv .peers/radio
	.peers/radio/bin/pip install --quiet universal-silabs-flasher==1.2.0 bumble==0.0.236 \
		bthome-ble==3.25.0 aiospinel==1.2.0 pygbl==1.2.0
	touch $@

.peers/node/ready: Makefile
	mkdir -p .peers/node
	npm install --silent --no-package-lock --prefix .peers/node \
		@modelcontextprotocol/server@2.6.0 zod@4 esphome-client@2.0.0 \
		@matter/main@0.18.2 matter-model-1.5@npm:@matter/model@0.17.4
	touch $@

# The release that the shipped table of Zigbee models was exported from.
.peers/catalogue/ready: Makefile
	mkdir -p .peers/catalogue
	npm install --silent --no-package-lock --prefix .peers/catalogue \
		zigbee-herdsman-converters@26.139.0
	touch $@

# What the example asks for, and a compiler to check its types. npm must see Node 22 here.
.peers/vitest/ready: examples/vitest/package.json .peers/micropython/ready
	mkdir -p .peers/vitest
	cp examples/vitest/package.json .peers/vitest
	PATH="$(CURDIR)/.peers/micropython/bin:$$PATH" \
		npm install --silent --no-package-lock --prefix .peers/vitest typescript@7
	touch $@

# The Inspector asks for Node 22.23.4, and npm warns of that. It runs on 22.22.
.peers/gateway/ready: Makefile .peers/micropython/ready
	mkdir -p .peers/gateway
	PATH="$(CURDIR)/.peers/micropython/bin:$$PATH" \
		npm install --silent --no-package-lock --prefix .peers/gateway \
		@modelcontextprotocol/inspector@2.19.0 @modelcontextprotocol/conformance@0.2.0-alpha.12
	touch $@

# The official Matter SDK. It loads libnl-3, libnl-route-3 and GLib from the system.
.peers/chip/ready: Makefile
	$(PYTHON) -m venv .peers/chip
	.peers/chip/bin/pip install --quiet \
		home-assistant-chip-core==2025.7.0 home-assistant-chip-clusters==2025.7.0
	touch $@

# With a Node of its own, since esphome-client does not run on Node 20.
.peers/micropython/ready: Makefile
	rm -rf .peers/micropython
	micromamba create --quiet --yes --prefix $(CURDIR)/.peers/micropython \
		--override-channels --channel conda-forge micropython=1.29 'nodejs>=22.20,<23'
	touch $@

# The newest Python, to install into, and the shells that complete our commands.
.peers/newest/ready: Makefile
	rm -rf .peers/newest
	micromamba create --quiet --yes --prefix $(CURDIR)/.peers/newest \
		--override-channels --channel conda-forge python pip uv zsh fish
	touch $@

# All that installing the project takes, on both Pythons, since the tests reach no registry.
.peers/wheels/ready: $(READY) .peers/newest/ready
	rm -rf .peers/wheels
	$(BIN)/python -m pip wheel --quiet --wheel-dir .peers/wheels . hatchling pytest
	.peers/newest/bin/python -m pip wheel --quiet --wheel-dir .peers/wheels . pytest
	rm .peers/wheels/hubemu-*.whl
	touch $@
