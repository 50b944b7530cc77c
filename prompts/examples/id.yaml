# Worked examples for pmp_wl_fs and pmp_wg_fs. Model-written and model-labelled.
- text: Mantap, jalan baru diaspal seminggu udah bisa buat ternak lele. Awet bener.
  reflection:
    summary: Kata-katanya memuji, tetapi penutur tampak kesal pada mutu jalan.
    implicature: Jalan itu sudah berlubang dan tergenang karena dikerjakan asal-asalan.
    presuppositions: Aspal baru seharusnya bertahan bertahun-tahun.
    intent: Seorang warga ingin menyindir pihak yang mengerjakan jalan.
    polarity: Positif di permukaan, negatif di baliknya.
    pretence: Penutur berlagak kagum.
    meaning: Yang diucapkan "awet", yang dimaksud cepat rusak.
    rationale: Analisis awal sudah tepat. Pujian untuk hal yang jelas buruk tidak mungkin tulus.
  sarcastic: true
- text: Gila sih, paket dipesan tadi pagi sorenya udah nyampe. Makasih bang kurir!
  reflection:
    summary: Penutur terkejut, dan seruannya mungkin sebuah ejekan.
    implicature: Pengiriman biasanya lebih lama.
    presuppositions: Paket yang cepat sampai itu menyenangkan.
    intent: Seorang pembeli ingin berterima kasih.
    polarity: Positif, baik di permukaan maupun di baliknya.
    pretence: Tidak ada, rasa senangnya sesuai dengan kejadiannya.
    meaning: Maksudnya sama dengan ucapannya.
    rationale: Dugaan ejekan perlu dibuang. "Gila" di sini ungkapan kagum atas hasil yang memang baik.
  sarcastic: false
