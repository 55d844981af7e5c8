#!/bin/sh
# Installs the peers from conda-forge under FOLDER, as tf/ and jax/, each with its bin/python.
set -eu
folder=${1:?usage: install.sh FOLDER}
install() {
  name=$1
  shift
  [ -x "$folder/$name/bin/python" ] || micromamba create -y -q -p "$folder/$name" -c conda-forge "$@"
}
install tf python=3.12 'tensorflow=2.19.1=cpu*'
install jax python=3.12 'jaxlib=0.10.2=cpu*' jax
