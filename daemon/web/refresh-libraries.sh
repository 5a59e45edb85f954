#!/bin/sh
# Rebuilds page/vendor from the versions in package-lock.json. To move to a newer one, first run, in this folder:
#   npm install --save-dev --save-exact uplot@latest
set -eu
cd "$(dirname "$0")"
vendor=page/vendor

npm ci --silent --ignore-scripts
npx esbuild --bundle --minify --format=esm --legal-comments=none --log-level=warning \
    --banner:js='/*! Preact, htm, uPlot, Fluent and Lucide: see LICENSES.txt */' \
    --outfile=$vendor/libraries.js <$vendor/libraries.d.ts
cp node_modules/uplot/dist/uPlot.min.css $vendor/uplot.css

for library in preact htm uplot @fluent/bundle lucide; do
    printf '==== %s %s ====\n\n' $library "$(node -p "require('./node_modules/$library/package.json').version")"
    # Fluent's package names its licence, but does not hold the text.
    cat node_modules/$library/LICENSE 2>/dev/null ||
        echo 'Copyright Mozilla. Licensed under the Apache License, Version 2.0: https://www.apache.org/licenses/LICENSE-2.0'
    echo
done >$vendor/LICENSES.txt
