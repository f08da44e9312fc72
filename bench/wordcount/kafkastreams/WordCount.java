import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;

import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.Stores;

/**
 * Sanitize, text topic, split, count, compacted topic. Each line of input names a properties file and replaces the
 * running application by the one that it describes, so that a warm-up and a measured run share one JVM.
 */
public final class WordCount {
    // A null would not be counted; nothing is the cheapest value that is.
    private static final byte[] NOTHING = new byte[0];

    public static void main(String[] args) throws IOException {
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in));
        KafkaStreams streams = null;
        for (String file; (file = orders.readLine()) != null; ) {
            if (streams != null) {
                streams.close();
                streams = null;
                System.gc();
            }
            Properties settings = new Properties();
            try (Reader reader = Files.newBufferedReader(Path.of(file))) {
                settings.load(reader);
            }
            streams = new KafkaStreams(topology(settings), settings);
            streams.setStateListener((state, before) -> System.out.println(state));
            streams.start();
        }
        System.exit(0);
    }

    private static Topology topology(Properties settings) {
        String prefix = settings.getProperty("application.id");
        ThreadLocal<TextReader> texts = ThreadLocal.withInitial(() -> new TextReader(settings.getProperty("bench.registry")));
        boolean inMemory = settings.getProperty("bench.store").equals("memory");

        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(settings.getProperty("bench.input"), Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
            .mapValues(value -> sanitize(texts.get().read(value)))
            .to(prefix + ".text", Produced.with(Serdes.ByteArray(), Serdes.String()));
        builder.stream(prefix + ".text", Consumed.with(Serdes.ByteArray(), Serdes.String()))
            .flatMap((id, text) -> split(text))
            .groupByKey(Grouped.with("words", Serdes.String(), Serdes.ByteArray()))
            .count(Materialized.as(inMemory ? Stores.inMemoryKeyValueStore("counts") : Stores.persistentTimestampedKeyValueStore("counts")))
            .toStream()
            .to(prefix + ".words", Produced.with(Serdes.String(), Serdes.Long()));
        return builder.build(settings);
    }

    private static String sanitize(String raw) {
        StringBuilder kept = new StringBuilder(raw.length());
        for (int i = 0; i < raw.length(); i++) {
            char c = raw.charAt(i);
            if (c >= 'a' && c <= 'z' || c == ' ' || c >= '0' && c <= '9') {
                kept.append(c);
            } else if (c >= 'A' && c <= 'Z' || "_:/.\t\n\013\f\r\u00d6\u00c4\u00dc\u00f6\u00e4\u00fc\u00e0\u00e8\u00e9".indexOf(c) >= 0) {
                kept.append(Character.toLowerCase(c));
            }
        }
        return kept.toString();
    }

    private static List<KeyValue<String, byte[]>> split(String text) {
        List<KeyValue<String, byte[]>> words = new ArrayList<>();
        for (String piece : text.split(" ")) {
            String word = piece.trim();
            if (word.length() >= 3) {
                words.add(KeyValue.pair(word, NOTHING));
            }
        }
        return words;
    }

    /** Reads the one field that is needed, and reuses its decoder and record. */
    private static final class TextReader {
        private final String registry;
        private final Map<Integer, GenericDatumReader<GenericRecord>> readers = new HashMap<>();
        private BinaryDecoder decoder;
        private GenericRecord record;

        TextReader(String registry) {
            this.registry = registry;
        }

        String read(byte[] value) {
            try {
                decoder = DecoderFactory.get().binaryDecoder(value, 5, value.length - 5, decoder);
                record = readers.computeIfAbsent(ByteBuffer.wrap(value).getInt(1), this::fetch).read(record, decoder);
                return record.get(0).toString();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        private GenericDatumReader<GenericRecord> fetch(int id) {
            try (var answer = URI.create(registry + "/schemas/ids/" + id).toURL().openStream()) {
                Schema writer = new Schema.Parser().parse(new ObjectMapper().readTree(answer).get("schema").asText());
                Schema textOnly = SchemaBuilder.record(writer.getFullName()).fields().requiredString("message").endRecord();
                return new GenericDatumReader<>(writer, textOnly, new GenericData().setFastReaderEnabled(true));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
