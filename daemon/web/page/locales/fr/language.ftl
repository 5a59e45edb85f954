language = Langue
language-model-made = Les traductions ont été faites par un modèle de langage et peuvent contenir des erreurs.
tomorrow-at = demain { $time }
