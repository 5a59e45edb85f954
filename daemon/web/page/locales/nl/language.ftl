language = Taal
language-model-made = De vertalingen zijn door een taalmodel gemaakt en kunnen fouten bevatten.
tomorrow-at = morgen { $time }
