"""Fine-tune any absa-hf checkpoint with the stock Trainer.

python examples/train_with_trainer.py examples/labelled.csv runs/bikes [CHECKPOINT]
"""

import sys

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, Trainer, TrainingArguments

import absa_hf


def main(data: str, output: str, checkpoint: str = absa_hf.BUILTIN_MODEL) -> None:
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    model = AutoModelForSeq2SeqLM.from_pretrained(checkpoint)
    arguments = TrainingArguments(output, learning_rate=2e-4, save_strategy="no", remove_unused_columns=False)
    rows = absa_hf.load_data(data, tokenizer.task)["train"]
    Trainer(model, arguments, train_dataset=rows, data_collator=absa_hf.DataCollatorForAbsa(tokenizer)).train()
    model.save_pretrained(output)
    tokenizer.save_pretrained(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
