#!/bin/sh
# undefined-symbols.sh SPECS TARGET ARCHITECTURE prints the symbols that the
# kernels of the named specs in a file use but do not define.
set -eu
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
for name in $(grep -oP '"name": "\K\w+' "$1"); do
  opsmith compile "$1" --name "$name" --target "$2" --emit asm -o "$work/$name.s"
  llvm-mc --triple="$3-linux-gnu" --filetype=obj "$work/$name.s" -o "$work/$name.o"
done
llvm-nm --undefined-only --print-file-name "$work"/*.o
