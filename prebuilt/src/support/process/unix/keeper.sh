# Runs "$@", and leaves none of its descendants behind once descriptor 9 closes, which it does
# however the host ends. On Linux this shell is a subreaper: every orphan below it becomes its child.
scratch=$1
shift
trap : HUP INT QUIT TERM
(
  trap '' HUP INT QUIT TERM PIPE
  read -r _ <&9
  read -r self _ </proc/self/stat
  rounds=0
  found=yes
  while [ -n "$found" ] && [ $((rounds += 1)) -le 200 ]; do
    found=
    for status in $(command -p grep -l "^PPid:[[:space:]]*$$\$" /proc/[0-9]*/status); do
      child=${status#/proc/}
      child=${child%/status}
      [ "$child" = "$self" ] || { kill -KILL "$child"; found=yes; }
    done
  done
  [ -z "$scratch" ] || command -p rm -rf -- "$scratch"
  kill -KILL 0
) </dev/null >/dev/null 2>&1 &
"$@" 9<&-
status=$?
trap '' HUP INT QUIT TERM PIPE
echo "$status" >&9
wait
