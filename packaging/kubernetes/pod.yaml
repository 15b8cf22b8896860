# A pod that reports to the DaemonSet, with no change of image. `accel-exporter env --format pod` prints its env,
# volumeMounts and volumes. See docs/containers.md.
apiVersion: v1
kind: Pod
metadata:
  name: trainer
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: your-image
      # CUDA needs this command. Other APIs do not, and the image's own can stay.
      command: [/var/lib/accel-probe/accel-exporter, exec, --]
      args: [python, train.py]
      env:
        - {name: OPENCL_LAYERS, value: /var/lib/accel-probe/accel-probe-current/libaccel_probe.so}
        - {name: XDG_CONFIG_DIRS, value: "/var/lib/accel-probe/accel-probe-current/xdg:/etc/xdg"}
        - {name: ACCEL_EXPORTER_ADDRESS, value: /var/lib/accel-probe/probe.sock}
        - {name: ACCEL_EXPORTER_TIMED_PER_SECOND, value: "1000"}
        - {name: ACCEL_EXPORTER_FORCE_PROFILING, value: "1"}
      volumeMounts:
        - {name: accel-probe, mountPath: /var/lib/accel-probe, readOnly: true}
      resources:
        limits:
          nvidia.com/gpu: 1
      # The probe needs none of what this takes away.
      securityContext:
        runAsUser: 1000
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
  volumes:
    - name: accel-probe
      hostPath: {path: /var/lib/accel-probe, type: DirectoryOrCreate}
