TARGET := $(or $(CARGO_TARGET_DIR),target)
# Tracked and new files of a kind, or none outside a git checkout.
files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1) 2>/dev/null))
SCRIPTS = $(call files,'*.sh' .ci/run)
PYTHON = $(call files,'*.py')
VENV := $(TARGET)/python-linters
TEST_VENV := $(TARGET)/python-tests
MANUAL_VENV := $(TARGET)/python-manual
MANUAL_PYTHON := $(MANUAL_VENV)/bin/python -B

TOOLS := $(TARGET)/tools/bin
MINIO := $(TARGET)/minio/bin/minio

.PHONY: help demo test docs docs-test reference bench chaos deployment release package-test lint advisories dependencies partners

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 15

demo: dependencies ## Run sample feeds from end to end and show the result
	cargo build --workspace --locked
	deploy/demo.sh $(TARGET)/debug/heptad $(TARGET)/demo

test: dependencies partners $(TEST_VENV)/installed ## Run every test; scenarios start real servers, four at a time
	deploy/install.sh --browser
	deploy/install.sh --monitoring
	cargo build --workspace --all-targets --locked
	cargo test --workspace --locked --no-fail-fast -- --test-threads 4 $(if $(HL7_CORPUS),--include-ignored)

docs: $(MANUAL_VENV)/installed ## Build the manual as a site in target/manual, and check its links
	$(MANUAL_PYTHON) -m mkdocs build --config-file manual/mkdocs.yml --site-dir $(abspath $(TARGET)/manual)
	$(MANUAL_PYTHON) manual/links.py $(TARGET)/manual
	@echo "To read and search it: python3 -m http.server --bind 127.0.0.1 --directory $(TARGET)/manual"

docs-test: dependencies $(MANUAL_VENV)/installed ## Check the manual's reference and examples, and follow its tutorial
	cargo build --workspace --locked
	$(MANUAL_PYTHON) manual/reference.py --check $(TARGET)/debug/heptad
	$(MANUAL_PYTHON) manual/examples.py $(TARGET)/debug/heptad
	$(MANUAL_PYTHON) manual/walkthrough.py $(TARGET)/debug/heptad

reference: dependencies $(MANUAL_VENV)/installed ## Write docs/reference from the code
	cargo build --workspace --locked
	$(MANUAL_PYTHON) manual/reference.py $(TARGET)/debug/heptad

bench: dependencies partners ## Measure speed and memory against their floors; ARGS="--rounds 1 load" narrows it
	cargo build --workspace --features bench --bin heptad --bench speed --bench scripts --bench convert --bench workbench --release --locked
	cargo bench --workspace --features bench --bench scripts --bench convert --bench workbench --locked
	cargo bench --workspace --features bench --bench speed --locked -- $(ARGS)

chaos: dependencies ## Strike a loaded cluster with faults; takes SEED and FAULTS, and needs root or sudo
	deploy/install.sh --chaos
	deploy/install.sh --partners
	cargo build --workspace --locked
	python3 -B integration-tests/chaos/run.py $(TARGET)/debug/heptad --seed $(or $(SEED),1) --faults $(or $(FAULTS),33)

deployment: dependencies ## Try the image, Compose and the chart; see docs/deploying.md for what it needs
	cargo build --workspace --locked
	integration-tests/deployment/images.sh $(TARGET)/debug/heptad
	integration-tests/deployment/compose.sh
	python3 -B integration-tests/deployment/chart.py

release: ## Build an archive and a Debian package in target/dist
	cargo build --release --locked --bin heptad
	deploy/package/build.sh $(TARGET)/release/heptad $(TARGET)/dist

package-test: dependencies ## Install the package of a debug build and run a feed; needs root or sudo
	deploy/install.sh --chaos
	cargo build --workspace --locked
	integration-tests/deployment/package.sh $(TARGET)/debug/heptad

advisories: $(TOOLS)/buf ## Check the dependencies for known weaknesses; needs a network
	$(TOOLS)/cargo-deny check advisories

lint: $(if $(PYTHON),$(VENV)/bin/mypy) $(TOOLS)/buf ## Check formatting and licences, and lint all code
	deploy/install.sh --linters
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --all-features --locked -- -D warnings
	$(TOOLS)/cargo-deny --locked check licenses bans sources
	$(TOOLS)/buf lint proto
	for released in integration-tests/formats/*/protobuf.binpb; do $(TOOLS)/buf breaking proto --against $$released || exit; done
	$(TOOLS)/biome lint --error-on-warnings $(call files,'*.js')
	shellcheck $(SCRIPTS)
	$(if $(PYTHON),$(VENV)/bin/ruff check --no-cache $(PYTHON))
	$(if $(PYTHON),$(VENV)/bin/ruff format --no-cache --check --line-length 110 $(PYTHON))
	$(if $(PYTHON),$(VENV)/bin/mypy --strict --ignore-missing-imports --cache-dir $(VENV)/cache $(PYTHON))

dependencies: ## Install Postgres, NATS and a C compiler where they are missing
	deploy/install.sh

partners: $(MINIO) ## Install the SFTP, S3, MariaDB and mail servers that connectors are tested against
	deploy/install.sh --partners

$(MINIO):
	@command -v micromamba >/dev/null || { echo "The S3 server comes from conda-forge; please install micromamba." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $(TARGET)/minio) --channel conda-forge minio-server

$(TOOLS)/buf:
	@command -v micromamba >/dev/null || { echo "The linters come from conda-forge; please install micromamba." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $(TARGET)/tools) --channel conda-forge buf cargo-deny biome

$(VENV)/bin/mypy:
	deploy/install.sh --linters
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet ruff mypy

# The independent library that the scenarios check FHIR with, and the provider that they sign in at.
$(TEST_VENV)/installed:
	deploy/install.sh --python
	python3 -m venv $(TEST_VENV)
	$(TEST_VENV)/bin/pip install --quiet 'fhir.resources>=8,<9' 'oidc-provider-mock>=0.3,<1' 'authlib>=1.5,<1.7'
	touch $@

$(MANUAL_VENV)/installed: manual/requirements.txt
	deploy/install.sh --python
	python3 -m venv $(MANUAL_VENV)
	$(MANUAL_VENV)/bin/pip install --quiet --requirement $<
	touch $@
