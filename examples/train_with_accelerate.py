"""Fine-tune any absa-hf checkpoint in a plain Accelerate loop. Start it with `torchrun` for several processes.

python examples/train_with_accelerate.py examples/labelled.csv runs/bikes [CHECKPOINT]
"""

import sys

import torch
from accelerate import Accelerator
from torch.utils.data import DataLoader
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import absa_hf


def main(data: str, output: str, checkpoint: str = absa_hf.BUILTIN_MODEL) -> None:
    accelerator = Accelerator(gradient_accumulation_steps=2, cpu=not torch.accelerator.is_available())
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    model = AutoModelForSeq2SeqLM.from_pretrained(checkpoint).train()
    rows = absa_hf.load_data(data, tokenizer.task)["train"]
    batches = DataLoader(rows, batch_size=4, shuffle=True, collate_fn=absa_hf.DataCollatorForAbsa(tokenizer))
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], lr=2e-4)
    model, optimizer, batches = accelerator.prepare(model, optimizer, batches)

    for epoch in range(1, 4):
        for batch in batches:
            with accelerator.accumulate(model):
                loss = model(**batch).loss
                accelerator.backward(loss)
                optimizer.step()
                optimizer.zero_grad()
        accelerator.print(f"epoch {epoch}: last loss {loss.item():.3f}")

    if accelerator.is_main_process:
        accelerator.unwrap_model(model).save_pretrained(output)
        tokenizer.save_pretrained(output)
    accelerator.end_training()


if __name__ == "__main__":
    main(*sys.argv[1:])
