#!/bin/bash
# Builds all that a release publishes into target/dist: for each architecture a static binary and a Debian package, and
# for all together the OCI image and the Home Assistant add-on.
#
#   deploy/build.sh [OPTION...] [amd64] [arm64] [armv7]     all three by default
#
#   --profile NAME   cargo's profile; release by default
#   --binary FILE    package a static binary that is already built, for one architecture
#   --image NAME     the image's published name, in lower case; the add-on's repository needs it
#
# It needs rustup, cargo-zigbuild (from pip), and Debian's buildah, ca-certificates, file, qemu-user and tzdata.
set -euo pipefail
umask 022

declare -A triple_of=(
    [amd64]=x86_64-unknown-linux-musl [arm64]=aarch64-unknown-linux-musl [armv7]=armv7-unknown-linux-musleabihf
)
declare -A debian_name_of=([amd64]=amd64 [arm64]=arm64 [armv7]=armhf)
declare -A platform_of=([amd64]=linux/amd64 [arm64]=linux/arm64 [armv7]=linux/arm/v7)
# Home Assistant has given up 32-bit Arm.
declare -A add_on_name_of=([amd64]=amd64 [arm64]=aarch64)

usage() { sed -n '2,11s/^# \?//p' "$0" >&2 && exit 2; }
fail() { echo "$0: $*" >&2 && exit 1; }

profile=release prebuilt='' image='' architectures=()
while [ $# -gt 0 ]; do
    case $1 in
        amd64 | arm64 | armv7) architectures+=("$1") && shift && continue ;;
        --profile) profile=${2:-} ;;
        --binary) prebuilt=${2:-} ;;
        --image) image=${2:-} ;;
        *) usage ;;
    esac
    [ -n "${2:-}" ] || usage
    shift 2
done
[ -z "$prebuilt" ] || [ ${#architectures[@]} = 1 ] || fail "--binary needs its architecture, and no other"
[[ $image =~ ^[a-z0-9._:/-]*$ ]] || fail "an image's name has lower-case letters, digits and ._:/-"
[ ${#architectures[@]} -gt 0 ] || architectures=(amd64 arm64 armv7)

deploy=$(dirname "$(realpath "$0")")
target_dir=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-$deploy/../target}")
work=$(mktemp -d)
dist=$work/dist
# A store of its own leaves the user's images alone, and vfs needs nothing of the kernel.
buildah() { command buildah --root "$work/images" --runroot "$work/run" --storage-driver vfs "$@"; }
trap 'chmod -R u+w "$work" && rm -rf "$work"' EXIT
put() { install -D --mode="${3:-644}" "$1" "$2"; }

compile() {
    local triple=${triple_of[$1]}
    if command -v rustup >/dev/null; then rustup target add "$triple"; fi
    cargo zigbuild --manifest-path "$deploy/../Cargo.toml" --target-dir "$target_dir" \
        --locked --package mahas --profile "$profile" --target "$triple"
    case $profile in
        dev) binary=$target_dir/$triple/debug/mahas ;;
        *) binary=$target_dir/$triple/$profile/mahas ;;
    esac
}

# Runs the binary in hand, whatever its architecture.
mahas() { "$deploy/emulate.sh" "$architecture" "$binary" "$@"; }

archive_binary() {
    local name=mahas-$version-$architecture
    put "$binary" "$work/$name/mahas" 755
    cp "$deploy"/{copyright,mahas.service,mahas.sysusers} "$work/$name/"
    tar --create --gzip --owner=0 --group=0 --file="$dist/$name.tar.gz" --directory="$work" "$name"
}

build_package() {
    local root=$work/package-$architecture size
    put "$binary" "$root/usr/bin/mahas" 755
    put "$deploy/mahas.service" "$root/usr/lib/systemd/system/mahas.service"
    put "$deploy/mahas-agent@.service" "$root/usr/lib/systemd/system/mahas-agent@.service"
    put "$deploy/mahas-agent@.service" "$root/usr/lib/systemd/system/mahas-driver@.service"
    put "$deploy/mahas.sysusers" "$root/usr/lib/sysusers.d/mahas.conf"
    put "$deploy/example.toml" "$root/usr/share/doc/mahas/examples/mahas.toml"
    install --mode=644 "$deploy/copyright" "$deploy"/../docs/*.md "$root/usr/share/doc/mahas/"
    install -D --mode=644 --target-directory="$root/usr/share/doc/mahas/reference" "$deploy"/../docs/reference/*
    mkdir -p "$root/etc/mahas"

    mahas man "$root/usr/share/man/man1"
    gzip -9n "$root"/usr/share/man/man1/*
    mahas completions bash | put /dev/stdin "$root/usr/share/bash-completion/completions/mahas"
    mahas completions fish | put /dev/stdin "$root/usr/share/fish/vendor_completions.d/mahas.fish"
    mahas completions zsh | put /dev/stdin "$root/usr/share/zsh/vendor-completions/_mahas"

    size=$(du -sk "$root" | cut -f 1)
    for script in postinst prerm postrm; do
        put "$deploy/debian/$script" "$root/DEBIAN/$script" 755
    done
    (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    # To dpkg, only a tilde puts a pre-release before its release.
    cat >"$root/DEBIAN/control" <<EOF
Package: mahas
Version: ${version/-/\~}
Architecture: ${debian_name_of[$architecture]}
Maintainer: ${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>
Installed-Size: $size
Depends: procps, systemd (>= 247), tzdata
Recommends: ca-certificates
Suggests: mosquitto-clients
Section: net
Priority: optional
Description: home energy gateway whose agents negotiate over MQTT
 Keeps a house under its power limit, shares scarce power fairly between
 appliances, and moves their use to cheap and sunny hours.
EOF
    # Ubuntu's default is zstd, which Debian 11 cannot unpack.
    dpkg-deb --root-owner-group -Z"$compression" --build "$root" \
        "$dist/mahas_${version}_${debian_name_of[$architecture]}.deb" >&2
}

# Adds this architecture to each image that is made for it.
build_images() {
    local context=$work/image-$architecture
    put "$binary" "$context/root/usr/bin/mahas" 755
    put "$deploy/copyright" "$context/root/usr/share/doc/mahas/copyright"
    # Not the builder's own bundle, which may trust private authorities too.
    awk 1 /usr/share/ca-certificates/mozilla/*.crt | put /dev/stdin "$context/root/etc/ssl/certs/ca-certificates.crt"
    # Left out: copies of the same zones, and a link to the builder's own.
    tar --create --directory=/ --exclude={right,posix,localtime} usr/share/zoneinfo |
        tar --extract --directory="$context/root"
    mkdir --mode=1777 "$context/root/tmp"
    mkdir -p "$context/volume/data"

    local build=(buildah build --quiet --isolation chroot --file "$deploy/Containerfile")
    build+=(--platform "${platform_of[$architecture]}" --build-arg "VERSION=$version")
    "${build[@]}" --target gateway --manifest image "$context" >/dev/null
    if [ -n "${add_on_name_of[$architecture]:-}" ]; then
        "${build[@]}" --target add-on --manifest add-on --build-arg "ADD_ON_ARCH=${add_on_name_of[$architecture]}" \
            "$context" >/dev/null
    fi
}

# The tree that Home Assistant clones.
write_add_on_repository() {
    local root=$dist/add-on-repository
    mkdir "$root"
    cp -r "$deploy/add-on" "$root/mahas"
    printf 'version: "%s"\nimage: "%s-add-on"\n' "$version" "$image" >>"$root/mahas/config.yaml"
    echo "name: mahas" >"$root/repository.yaml"
}

# xz takes minutes on an unoptimised binary.
if [ "$profile" = dev ]; then compression=none; else compression=xz; fi
mkdir "$dist"
for architecture in "${architectures[@]}"; do
    if [ -n "$prebuilt" ]; then binary=$(realpath "$prebuilt"); else compile "$architecture"; fi
    [[ $(file --brief "$binary") == *static* ]] || fail "$binary is not statically linked"
    version=$(mahas --version)
    version=${version#mahas }
    archive_binary
    build_package
    build_images
done
for name in image add-on; do
    if buildah manifest inspect "localhost/$name" >/dev/null 2>&1; then
        buildah manifest push --quiet --all "localhost/$name" "oci-archive:$dist/mahas-$version-$name.tar"
    fi
done
(cd "$dist" && sha256sum mahas* >SHA256SUMS)
[ -z "$image" ] || write_add_on_repository

rm -rf "$target_dir/dist"
mkdir -p "$target_dir"
mv "$dist" "$target_dir/dist"
ls -d "$target_dir"/dist/*
