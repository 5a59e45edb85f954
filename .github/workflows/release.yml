# Publishes a tag such as v0.2.0: the files, the images, and the branch from which Home Assistant installs the add-on.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency: release

jobs:
  build:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      image: ${{ steps.name.outputs.image }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the tools
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends \
            buildah debian-archive-keyring debootstrap mosquitto mosquitto-clients qemu-user systemd-container
          pipx install --include-deps cargo-zigbuild==0.24.1
          cargo install --locked cargo-deny --version 0.19.0
      - name: Name the image
        id: name
        run: echo "image=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"
      - name: Build and try
        env:
          IMAGE: ${{ steps.name.outputs.image }}
          DEBFULLNAME: ${{ github.repository_owner }}
          DEBEMAIL: ${{ github.repository_owner }}@users.noreply.github.com
        run: .ci/release --image "$IMAGE"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: target/dist

  # Apart, so that no dependency's build script runs beside a token that can write.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      IMAGE: ${{ needs.build.outputs.image }}
      IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - name: Push the images
        run: |
          version=${GITHUB_REF_NAME#v}
          skopeo login --username "$GITHUB_ACTOR" --password-stdin "${IMAGE%%/*}" <<<"$GH_TOKEN"
          push() { skopeo copy --all "oci-archive:mahas-$version-$1.tar" "docker://$2"; }
          push image "$IMAGE:$version"
          push add-on "$IMAGE-add-on:$version"
          [ "$IS_PRERELEASE" = true ] || push image "$IMAGE:latest"
      - name: Publish the files
        run: |
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$IS_PRERELEASE" \
            mahas* SHA256SUMS
      - name: Offer the add-on
        if: env.IS_PRERELEASE == 'false'
        working-directory: add-on-repository
        run: |
          gh auth setup-git
          git init --quiet --initial-branch add-on
          git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          if git fetch origin add-on; then git reset FETCH_HEAD; fi
          git add --all
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Offer $GITHUB_REF_NAME"
          git push origin add-on
