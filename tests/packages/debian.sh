# Run by `cargo xtask accept debian`, as root in a throwaway Debian, in the folder with the packages.
set -eux

lists_cleat() { "$@" clinfo -l | grep 'Platform #0: Cleat'; }
system_files() { find /etc /usr | sort; }
runs_a_kernel() { "$1" cache clear && "$1" info | grep 'with the right result'; }

test -z "$(find /usr -iname '*llvm*' -o -iname '*clang*' -o -name cc -o -name ld -o -name opencl-c.h)"
system_files > before.txt

python3 -m venv /venv
/venv/bin/pip install --quiet --no-index --find-links . pyopencl cleat-opencl
/venv/bin/python matmul.py | grep 'Cleat on'

dpkg --install cleat_*.deb
lists_cleat env
runs_a_kernel cleat
cleat info | grep 'will find Cleat'
test -s /usr/share/doc/cleat/THIRD-PARTY.txt
test -s /usr/share/man/man1/cleat.1.gz
dpkg --remove cleat
system_files | diff before.txt -

mkdir '/opt/with a space'
tar -xzf cleat-*.tar.gz -C '/opt/with a space' --strip-components=1
cleat='/opt/with a space/bin/cleat'
lists_cleat "$cleat" run --
runs_a_kernel "$cleat"
"$cleat" info | grep 'will NOT find Cleat'
setpriv --reuid=65534 --clear-groups --regid=65534 "$cleat" install 2>&1 | grep 'run this as root'
"$cleat" install
lists_cleat env
"$cleat" uninstall
test -z "$(clinfo -l)"
