language = Language
language-model-made = The translations were made by a language model, and may hold mistakes.
tomorrow-at = tomorrow { $time }
