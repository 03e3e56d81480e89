# Pod 0 runs the job, and the others are its workers. Needs the image of the Dockerfile beside this
# file, a volume that all pods can write, a Secret with the state's postgresql:// URL, and a
# ConfigMap with a jobs.yaml that has `state: ${env.STATE}`, and a `workdir` and paths under /data.
apiVersion: batch/v1
kind: Job
metadata:
  name: batchrun-load
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 12
  # The run's success is the Job's, and ends the workers.
  successPolicy:
    rules:
      - succeededIndexes: "0"
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, fsGroup: 65534}
      containers:
        - name: batchrun
          image: example.com/your-image-with-batchrun
          command:
            - sh
            - -c
            - |
              [ "$JOB_COMPLETION_INDEX" = 0 ] && exec batchrun "$JOBS" "$JOB"
              exec batchrun worker "$JOBS"
          env:
            - {name: JOBS, value: /jobs/jobs.yaml}
            - {name: JOB, value: load}
            - name: STATE
              valueFrom:
                secretKeyRef: {name: batchrun, key: state}
          volumeMounts:
            - {name: jobs, mountPath: /jobs, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: jobs
          configMap: {name: batchrun-jobs}
        - name: data
          persistentVolumeClaim: {claimName: batchrun-data}
