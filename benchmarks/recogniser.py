"""A real recogniser's n-best lists for synthetic speech: espeak-ng speaks, Whisper listens.

python benchmarks/recogniser.py CORPUS_FOLDER LISTS_FOLDER
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import ctranslate2
import numpy as np
import regex
from scipy import signal
from scipy.io import wavfile
from transformers import WhisperProcessor

from rerank.treebanks.conllu import read_conllu

WHISPER = "openai/whisper-base"
PROMPT = ["<|startoftranscript|>", "<|ru|>", "<|transcribe|>", "<|notimestamps|>"]
SENTENCES, BEAM, RATE = 400, 16, 16_000


def without_dots(text):
    """Russian writes ё at will."""
    return text.replace("ё", "е").replace("Ё", "Е")


def texts(paths):
    forms = (
        [word.form.replace("_", " ") for word in s] for path in paths for s in read_conllu(path)
    )
    return [without_dots(regex.sub(r" (?=[,.!?:;])", "", " ".join(own))) for own in forms]


def speakable(text):
    """Digits and Latin letters have no one right transcript."""
    words = regex.findall(r"\p{L}+", text)
    return 4 <= len(words) <= 14 and not regex.search(r"[\p{N}\p{Latin}]", text)


def speech(text):
    with tempfile.NamedTemporaryFile(suffix=".wav") as wave:
        command = ["espeak-ng", "-v", "ru", "-s", "130", "-w", wave.name, "--stdin"]
        subprocess.run(command, input=text.encode(), check=True)
        rate, samples = wavfile.read(wave.name)
    return signal.resample_poly(samples / 2**15, RATE, rate).astype(np.float32)


def hypotheses(whisper, processor, text):
    features = processor(speech(text), sampling_rate=RATE, return_tensors="np").input_features
    [result] = whisper.generate(
        ctranslate2.StorageView.from_array(np.ascontiguousarray(features)),
        [PROMPT],
        beam_size=BEAM,
        num_hypotheses=BEAM,
        max_length=128,
        return_scores=True,
    )
    # The scores are mean log probabilities, by which Whisper ranks.
    return [
        {"text": without_dots(processor.decode(ids).strip()), "score": round(score, 4)}
        for ids, score in zip(result.sequences_ids, result.scores)
    ]


def main(corpus, lists):
    Path(lists).mkdir(parents=True, exist_ok=True)
    processor = WhisperProcessor.from_pretrained(WHISPER)
    with tempfile.TemporaryDirectory() as scratch:
        ctranslate2.converters.TransformersConverter(WHISPER).convert(scratch, force=True)
        whisper = ctranslate2.models.Whisper(scratch, compute_type="int8", intra_threads=1)
    for split in ("dev", "test"):
        spoken = dict.fromkeys(filter(speakable, texts(sorted(Path(corpus).glob(f"{split}*")))))
        with Path(lists, f"{split}.jsonl").open("w", 1, "utf-8") as file:
            for number, text in enumerate(random.Random(0).sample(list(spoken), SENTENCES), 1):
                record = {"id": f"{split}-{number}", "reference": text}
                record["hypotheses"] = hypotheses(whisper, processor, text)
                print(json.dumps(record, ensure_ascii=False), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
