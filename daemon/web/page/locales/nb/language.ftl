language = Språk
language-model-made = Oversettelsene er laget av en språkmodell og kan inneholde feil.
tomorrow-at = i morgen { $time }
