# kubectl apply -n monitoring -f daemonset.yaml, after setting the image. See docs/containers.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: accel-exporter
  labels:
    app.kubernetes.io/name: accel-exporter
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: accel-exporter
  template:
    metadata:
      labels:
        app.kubernetes.io/name: accel-exporter
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "21946"
    spec:
      # To follow the threads and cgroups of programs in other pods.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      # Nodes with accelerators are usually tainted.
      tolerations:
        - operator: Exists
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # Fills the volume that brings the probe into other pods; see pod.yaml.
        - name: unpack
          image: accel-exporter:0.1.0
          command: [/usr/local/bin/accel-exporter-static, unpack]
          env:
            # CUDA's part of the probe is written to match the node's driver.
            - name: NVIDIA_VISIBLE_DEVICES
              value: all
            - name: NVIDIA_DRIVER_CAPABILITIES
              value: compute
          resources:
            requests:
              cpu: 20m
              memory: 32Mi
            limits:
              memory: 256Mi
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: probe
              mountPath: /var/lib/accel-probe
      containers:
        - name: exporter
          # Built from the project's Dockerfile; put your registry in front.
          image: accel-exporter:0.1.0
          args:
            - --path.sysfs=/host/sys
            - --path.procfs=/host/proc
            - --workload-labels
            - --probe.listen-address=/var/lib/accel-probe/probe.sock
            # For pods that bring a probe of their own.
            - --probe.listen-address=/run/accel-exporter/probe.sock
            - --incidents.dir=/var/lib/accel-exporter/incidents
          env:
            # The NVIDIA runtime then mounts NVML without taking a GPU from the scheduler. Others ignore these.
            - name: NVIDIA_VISIBLE_DEVICES
              value: all
            - name: NVIDIA_DRIVER_CAPABILITIES
              value: utility
          ports:
            - name: metrics
              containerPort: 21946
          livenessProbe:
            httpGet:
              path: /-/healthy
              port: metrics
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /-/ready
              port: metrics
            timeoutSeconds: 5
          # No CPU limit: a throttled sampler would miss short throttles.
          resources:
            requests:
              cpu: 20m
              memory: 32Mi
            limits:
              memory: 256Mi
          securityContext:
            # The kubelet makes the socket's folder, and only root may write in it.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # To read other users' fdinfo, which has each app's use of AMD and Intel GPUs.
              add: [SYS_PTRACE, DAC_READ_SEARCH]
          volumeMounts:
            - name: sys
              mountPath: /host/sys
              mountPropagation: HostToContainer
              readOnly: true
            - name: proc
              mountPath: /host/proc
              readOnly: true
            - name: pod-names
              mountPath: /var/log/containers
              readOnly: true
            - name: probe
              mountPath: /var/lib/accel-probe
            - name: socket
              mountPath: /run/accel-exporter
            - name: state
              mountPath: /var/lib/accel-exporter
      volumes:
        # On the node, so that incidents outlive the pod.
        - name: state
          hostPath:
            path: /var/lib/accel-exporter
            type: DirectoryOrCreate
        - name: sys
          hostPath:
            path: /sys
            type: Directory
        - name: proc
          hostPath:
            path: /proc
            type: Directory
        # Links whose names are the pods'. The logs that they lead to are not mounted.
        - name: pod-names
          hostPath:
            path: /var/log/containers
            type: DirectoryOrCreate
        - name: probe
          hostPath:
            path: /var/lib/accel-probe
            type: DirectoryOrCreate
        - name: socket
          hostPath:
            path: /run/accel-exporter
            type: DirectoryOrCreate
