#!/bin/sh
# Installs the peers from conda-forge under FOLDER, as tf/, jax/ and ort/, each with bin/python.
set -eu
folder=${1:?usage: install.sh FOLDER}
install() {
  name=$1
  shift
  [ -x "$folder/$name/bin/python" ] || micromamba create -y -q -p "$folder/$name" -c conda-forge "$@"
}
install tf python=3.12 'tensorflow=2.19.1=cpu*' onnx
install jax python=3.12 'jaxlib=0.10.2=cpu*' jax
install ort python=3.12 'onnxruntime=1.24.2=*cpu*' numpy
