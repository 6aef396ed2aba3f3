#!/bin/sh
# Usage, under `unshare -Urm`: chip_root.sh EMPTY_FOLDER COMMAND...
# CHIP insists on writing to /data and /tmp. This gives it a root that is the machine's own, by way
# of links, but in which files made in those two folders stay in memory.
set -eu
root=$1
shift
mount -t tmpfs tmpfs "$root"
mkdir "$root/.host" "$root/data" "$root/tmp"
mount --rbind / "$root/.host"
for folder in "" /data /tmp; do
  for entry in "$folder"/*/ "$folder"/.[!.]*/; do
    if [ -d "$entry" ] && [ ! -e "$root$entry" ]; then
      ln -s "/.host$entry" "$root${entry%/}"
    fi
  done
done
exec unshare --root "$root" --wd "$PWD" "$@"
