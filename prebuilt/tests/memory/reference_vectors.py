"""Writes reference_vectors.json: what Hugging Face's tokenizer and ONNX Runtime make of some texts.

    pip install huggingface_hub numpy onnxruntime "tokenizers<1"
    python reference_vectors.py > reference_vectors.json
"""

import json

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
KEPT_DIMENSIONS = 8
# Each is a text and how many times to repeat it.
TEXTS: list[tuple[str, int]] = [
    ("A short text.", 1),
    ("Prefers green tea in the morning", 1),
    ("", 1),
    ("Crème BRÛLÉE, naïve İstanbul, ΟΔΟΣ, Straße", 1),
    ("don't $5.00+tax <a href='x'>C++ & C#</a> “quoted” — dash… ¿qué?", 1),
    ("绿茶が好きです 한국어 привет مرحبا हिंदी", 1),
    ("tab\tnew\nline\r\nnul\0 zero\u200bwidth\u00a0nbsp \ufffd \x85 ☕ 🙂 \ue000", 1),
    ("unaffordably antidisestablishmentarian ZX-4471", 1),
    ("x", 101),
    ("The quick brown fox jumps over the lazy dog. ", 40),
]


def main() -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    lines = []
    for text, times in TEXTS:
        ids = np.array([tokenizer.encode(text * times).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        start = [round(float(x), 6) for x in (mean / np.linalg.norm(mean))[:KEPT_DIMENSIONS]]
        lines.append(json.dumps([text, times, start]))
    print("[\n" + ",\n".join(lines) + "\n]")


if __name__ == "__main__":
    main()
