# DATA holds the corpora; docs/development.md describes its layout.
DATA ?= ../shared/data
VENV ?= .venv
BIN = $(VENV)/bin
GSD = $(DATA)/ud/de_gsd
MORPHY = $(DATA)/dictionaries/de_morphy.tsv.gz
TEACHER = build/models/de_gsd_encoder
GERMAN = $(BIN)/rerank train --lang de --train $(GSD)/train.conllu --dev $(GSD)/dev.conllu \
	--pretrain $(GSD)/pretrain.conllu.gz $(GSD)/morphology.conllu $(GSD)/pud.conllu \
	--raw $(DATA)/raw/de_wikipedia.txt.gz --preset best --licence 'CC BY-SA 4.0'

.PHONY: test lint german accuracy description languages bench fuzz phrases berkeley morphemes rescoring confidence

# Naming the torch release lets pip take a CPU build that it has been pointed to.
$(BIN)/.installed: pyproject.toml
	python3 -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0 --editable '.[test,lint]'
	touch $@

test: $(BIN)/.installed
	$(BIN)/pytest

lint: $(BIN)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(TEACHER): | $(BIN)/.installed
	$(GERMAN) --encoder FacebookAI/xlm-roberta-base --dictionary $(MORPHY) --folds 3 --out $@

german: $(TEACHER)
	$(GERMAN) --teacher $(TEACHER) --inflections $(MORPHY) --compact --out src/rerank/bundled/de

accuracy: $(BIN)/.installed
	$(BIN)/python benchmarks/accuracy.py $(DATA)/ud build/models

description: $(TEACHER)
	$(BIN)/python benchmarks/tagging.py $(DATA) build/models
	$(BIN)/python benchmarks/morphorueval.py $(DATA)/tagged/ru_morphorueval build/models
	$(BIN)/python benchmarks/encoder.py $(DATA)/ud build/models
	$(BIN)/python benchmarks/lemmas.py $(DATA)

phrases: $(BIN)/.installed
	$(BIN)/python benchmarks/phrases.py $(DATA)/trees build/models

# JAR is the Berkeley parser 1.7.
berkeley: phrases
	$(BIN)/python benchmarks/berkeley.py $(DATA)/trees build/models $(JAR)

morphemes: $(BIN)/.installed
	$(BIN)/python benchmarks/morphemes.py $(DATA) build/models

$(BIN)/.bench: $(BIN)/.installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	touch $@

build/lists/test.jsonl: | $(BIN)/.bench
	$(BIN)/python benchmarks/recogniser.py $(DATA)/tagged/ru_morphorueval build/lists

rescoring: build/lists/test.jsonl
	$(BIN)/python benchmarks/rescoring.py $(DATA) build/lists build/models

confidence: $(BIN)/.bench accuracy description
	$(BIN)/python benchmarks/confidence.py $(DATA)/ud build/models
	$(BIN)/python benchmarks/combining.py $(DATA)/ud build/models

languages: $(BIN)/.bench
	$(BIN)/python benchmarks/languages.py $(DATA)/ud build/models

bench: $(BIN)/.bench
	$(BIN)/python benchmarks/speed.py $(DATA) build/models
	$(BIN)/python benchmarks/commands.py $(DATA) build/models
	$(BIN)/python benchmarks/scale.py $(DATA)

READERS = conllu brackets lists text segmented recognised dictionary vectors manifest component

fuzz: $(BIN)/.installed
	$(BIN)/pip install --quiet --editable '.[fuzz]'
	mkdir -p build/fuzz
	set -e; for reader in $(READERS); do \
		$(BIN)/python tests/fuzz.py $$reader -max_total_time=600 -artifact_prefix=build/fuzz/; done
