#!/bin/sh
# exits.sh STATUS COMMAND... succeeds if COMMAND exits with just that status,
# and passes on both of its streams as standard output.
wanted=$1
shift
"$@" 2>&1
test $? -eq "$wanted"
