"""Writes reference_vectors_multilingual.json: what sentence-transformers makes of some texts.

    pip install sentence-transformers
    python reference_vectors_multilingual.py > reference_vectors_multilingual.json
"""

import json
from pathlib import Path

from sentence_transformers import SentenceTransformer

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
KEPT_DIMENSIONS = 8
MORE_TEXTS = ["ฉันแพ้ถั่วลิสง", "他每天早上喝绿茶", "Любит зелёный чай", "ＡＢＣ ｶﾀｶﾅ ①"]


def main() -> None:
    english = json.loads(Path(__file__).with_name("reference_vectors.json").read_text())
    texts = [(text, times) for text, times, _ in english] + [(text, 1) for text in MORE_TEXTS]
    model = SentenceTransformer(MODEL)
    lines = []
    for text, times in texts:
        vector = model.encode(text * times, normalize_embeddings=True)
        start = [round(float(x), 6) for x in vector[:KEPT_DIMENSIONS]]
        lines.append(json.dumps([text, times, start]))
    print("[\n" + ",\n".join(lines) + "\n]")


if __name__ == "__main__":
    main()
