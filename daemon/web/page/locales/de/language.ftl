language = Sprache
language-model-made = Die Übersetzungen stammen von einem Sprachmodell und können Fehler enthalten.
tomorrow-at = morgen { $time }
